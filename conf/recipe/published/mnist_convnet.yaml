# @package _global_
# Our recipe beside the MNIST record for one convolutional network (Cireşan and others, 2011).
#   zoo train recipe=published/mnist_convnet
# This is no copy of the source, which trained far larger networks for hundreds of epochs.
defaults:
  - /recipe/mnist_convnet
published:
  - { measure: accuracy, figure: 99.65%, tuned: mnist_convnet, is_slow: true }
