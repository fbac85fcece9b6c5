# @package _global_
# MNIST by softmax regression.
#   zoo train recipe=mnist_softmax
defaults:
  - override /kind: images
  - override /model: linear
  - override /data: mnist
stages:
  train: { epochs: 20, batch_size: 256, optimizer: { lr: 0.002 } }
