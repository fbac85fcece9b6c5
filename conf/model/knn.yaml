# @package _global_
# k nearest neighbours.
model:
  name: knn
  k: 5
stages:
  train: { weight_decay: 0, budget: 1, clip_norm: null } # it is solved for, not trained
