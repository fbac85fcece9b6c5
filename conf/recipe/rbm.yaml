# @package _global_
# A Boltzmann machine of your own table, to score, encode and sample rows.
#   zoo train recipe=rbm data.path=table.csv
defaults:
  - override /model: rbm
