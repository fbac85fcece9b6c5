# @package _global_
# Our recipe beside the MNIST record for a deep multilayer perceptron (Cireşan and others, 2010).
#   zoo train recipe=published/mnist_deep_mlp
# This is no copy of the source, which trained far larger networks for hundreds of epochs.
defaults:
  - /recipe/mnist_deep_mlp
published:
  - { measure: accuracy, figure: 99.65%, tuned: mnist_deep_mlp, is_slow: true }
