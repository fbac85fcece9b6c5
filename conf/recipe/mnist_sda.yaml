# @package _global_
# MNIST by stacked denoising autoencoders, with no augmentation.
#   zoo train recipe=mnist_sda
defaults:
  - override /kind: images
  - override /model: stacked_autoencoder
  - override /data: mnist
model: { hidden_sizes: [500, 500, 500], dropout: 0.1, input_dropout: 0.2 }
stages:
  pretrain: { epochs: 8, batch_size: 128, noise: { level: 0.3 } }
  train: { epochs: 20, batch_size: 256, label_smoothing: 0.1 }
