# @package _global_
# Classify your own sequences (rows that share an id), or each row from those before it.
#   zoo train recipe=sequences data.path=signals.csv data.id=recording data.target=word
defaults:
  - override /kind: sequences
