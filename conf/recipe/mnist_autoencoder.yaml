# @package _global_
# Each digit as 30 numbers, by a deep autoencoder.
#   zoo train recipe=mnist_autoencoder
defaults:
  - override /kind: images
  - override /model: autoencoder
  - override /data: mnist
model: { hidden_sizes: [512, 256, 30] }
stages:
  train: { epochs: 25, batch_size: 256 }
