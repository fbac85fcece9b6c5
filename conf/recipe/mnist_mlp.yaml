# @package _global_
# MNIST by a multilayer perceptron.
#   zoo train recipe=mnist_mlp
defaults:
  - override /kind: images
  - override /model: mlp
  - override /data: mnist
stages:
  train: { epochs: 8, batch_size: 128 }
