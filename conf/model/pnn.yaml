# @package _global_
# Probabilistic neural network: a kernel estimate of the density of each class.
defaults:
  - override /training: null
model:
  name: pnn
  bandwidth: null  # chosen by leave-one-out
  max_rows: 10000  # of a larger table, a sample is stored
