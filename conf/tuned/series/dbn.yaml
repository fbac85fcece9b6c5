# @package _global_
model: { hidden_sizes: [16] }
stages:
  train: { weight_decay: 3 } # it has no linear path, and more decay would silence its units
