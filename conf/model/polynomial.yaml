# @package _global_
# Least squares on an orthogonal polynomial of each input.
model:
  name: polynomial
  degree: 2
stages:
  train: { weight_decay: 0, budget: 1, clip_norm: null } # it is solved for, not trained
