# @package _global_
# An autoencoder that learns to fill in masked inputs.
#   zoo train recipe=denoising_autoencoder data.path=table.csv
defaults:
  - override /model: autoencoder
stages:
  train:
    noise: { name: masking, level: 0.1 }
