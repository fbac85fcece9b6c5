# @package _global_
# MNIST by LeNet-5.
#   zoo train recipe=mnist_lenet
defaults:
  - override /kind: images
  - override /model: lenet
  - override /data: mnist
model: { activation: silu }
stages:
  train: { epochs: 20, batch_size: 128, optimizer: { lr: 0.008 }, label_smoothing: 0.1, augment: { shift: 0.05 } }
