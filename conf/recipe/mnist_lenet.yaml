# @package _global_
# MNIST by LeNet-5.
#   zoo train recipe=mnist_lenet
defaults:
  - override /kind: images
  - override /model: lenet
  - override /data: mnist
stages:
  train: { epochs: 12, batch_size: 128, optimizer: { lr: 0.004 } }
