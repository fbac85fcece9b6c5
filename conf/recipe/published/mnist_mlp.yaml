# @package _global_
# MNIST by two dense layers (Tierney, with Keras).
#   zoo train recipe=published/mnist_mlp
defaults:
  - override /kind: images
  - override /model: classic
  - override /data: mnist
data: { scaling: min_max }
model: { hidden_sizes: [256, 128], activation: relu } # the sizes are our choice
stages:
  train: # not given: Keras's usual settings
    optimizer: { name: RMSprop, lr: 0.001, alpha: 0.9 }
    batch_size: 128
    epochs: 10
published:
  - { measure: accuracy, figure: about 98%, tuned: mnist_mlp }
