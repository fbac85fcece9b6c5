# @package _global_
# Fashion-MNIST by a convolutional network.
#   zoo train recipe=fashion_convnet
defaults:
  - override /kind: images
  - override /model: convnet
  - override /data: fashion_mnist
model: { channels: [32, 48, 80], activation: gelu, dropout: 0.2, test_flip: true }
stages:
  train:
    epochs: 14
    batch_size: 128
    schedule: { name: warm_linear, warmup: 0.05, decay: 0.95 }
    label_smoothing: 0.1
    focus: 0.5
    augment: { shift: 0.055, rotate: 0, zoom: 0, flip: true, spared: 0 } # whole pixels: a fabric stays sharp
