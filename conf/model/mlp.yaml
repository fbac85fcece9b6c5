# Multilayer perceptron, with the tuned default sizes.
defaults:
  - /default_model
