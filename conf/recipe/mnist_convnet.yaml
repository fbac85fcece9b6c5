# @package _global_
# MNIST by a convolutional network, with elastic distortions.
#   zoo train recipe=mnist_convnet
defaults:
  - override /kind: images
  - override /model: convnet
  - override /data: mnist
model: { channels: [24, 48, 64], activation: gelu, test_shift: true }
stages:
  train:
    epochs: 10
    batch_size: 128
    schedule: { name: warm_linear, warmup: 0.05, decay: 0.95 }
    label_smoothing: 0.1
    focus: 0.7
    augment: { shift: 0.06, rotate: 12, zoom: 0.1, stretch: 0.12, elastic: 0.025, spared: 0.1 }
