# @package _global_
# The default for tables: multilayer perceptrons, averaged with an RBF network.
defaults:
  - /model/mlp # by its full path, so that a file of the user's with that name may leave out `model:`
blend: [rbf]
