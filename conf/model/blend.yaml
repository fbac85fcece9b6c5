# @package _global_
# The default for tables: multilayer perceptrons, averaged with an RBF network.
defaults:
  - mlp
blend: [rbf]
