# @package _global_
# General regression neural network: a kernel average of the training rows' targets.
defaults:
  - override /training: null
model:
  name: grnn
  bandwidth: null  # chosen by leave-one-out
  max_rows: 10000  # of a larger table, a sample is stored
