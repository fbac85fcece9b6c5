# @package _global_
# MNIST by a deep belief network, with no augmentation.
#   zoo train recipe=mnist_dbn
defaults:
  - override /kind: images
  - override /model: dbn
  - override /data: mnist
model: { hidden_sizes: [500, 500, 300], dropout: 0.1, input_dropout: 0.2 }
stages:
  pretrain: { epochs: 10, batch_size: 128, weight_decay: 6 }
  train: { epochs: 40, batch_size: 256, optimizer: { lr: 0.005 }, label_smoothing: 0.1 }
