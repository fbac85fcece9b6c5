# @package _global_
data: { kind: series }
members: 3
stages:
  # A series can spare no steps for validation; weight decay draws it towards the decomposition instead.
  train: { validation: 0, weight_decay: 80, budget: 0.3 }
