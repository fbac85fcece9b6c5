# @package _global_
# MNIST by softmax regression.
#   zoo train recipe=mnist_softmax
defaults:
  - override /kind: images
  - override /model: linear
  - override /data: mnist
data: { scaling: min_max }
stages:
  train: { epochs: 15, batch_size: 256, optimizer: { lr: 0.01 }, weight_decay: 1 }
