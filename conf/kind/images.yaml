# @package _global_
data: { kind: images }
eval: { folds: 1 } # the test set, or one hold-out
members: 1
stages:
  train: { optimizer: { lr: 0.003 }, validation: 0, label_smoothing: 0.05 }
