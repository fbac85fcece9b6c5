# @package _global_
# Linear, logistic or softmax regression.
model:
  name: linear
members: 1 # the loss is convex, so members would agree
stages:
  train: { validation: 0, label_smoothing: 0 }
by_kind:
  table|sequences:
    stages:
      train: { weight_decay: 1.0 }
  images:
    stages:
      train: { weight_decay: 10 }
