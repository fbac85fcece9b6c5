# @package _global_
# Our recipe beside the MNIST records for committees (Cireşan and others, 2012; Wan and others, 2013).
#   zoo train recipe=published/mnist_committee
# This is no copy of the sources, which trained far larger networks for hundreds of epochs.
defaults:
  - /recipe/mnist_committee
published:
  - { measure: accuracy, figure: 99.77%, tuned: mnist_committee, is_slow: true }
  - { measure: accuracy, figure: 99.79%, tuned: mnist_committee, is_slow: true }
