# @package _global_
# Two spirals by cascade-correlation (Fahlman and Lebiere).
#   zoo train recipe=published/spirals_cascade
defaults:
  - override /model: cascade
data: { name: published/spirals, target: spiral }
eval: { fold_column: split, metric: accuracy } # the paper's 194 points train; the 192 between them are scored
members: 1
stages:
  train: { validation: 0, patience: null, weight_decay: 0 } # grow until every training point is right
published:
  - { measure: training_accuracy }
  - { measure: hidden_units }
  - { measure: accuracy }
