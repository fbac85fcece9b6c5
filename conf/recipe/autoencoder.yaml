# @package _global_
# Codes and outliers for your own table; add kind=images for a folder.
#   zoo train recipe=autoencoder data.path=table.csv
defaults:
  - override /model: autoencoder
