# @package _global_
# MNIST by stacked denoising autoencoders, with no augmentation.
#   zoo train recipe=mnist_sda
defaults:
  - override /kind: images
  - override /model: stacked_autoencoder
  - override /data: mnist
model: { hidden_sizes: [500, 300, 300], activation: relu, dropout: 0.1, input_dropout: 0.2 }
stages:
  pretrain: { epochs: 8, batch_size: 128, optimizer: { lr: 0.002 }, noise: { level: 0.3 } }
  train: { epochs: 30, batch_size: 256, optimizer: { lr: 0.002 }, label_smoothing: 0.1 }
