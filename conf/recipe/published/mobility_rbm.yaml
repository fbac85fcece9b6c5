# @package _global_
# Six survey answers by an RBM (Lewis, with RcppDL).
#   zoo train recipe=published/mobility_rbm
defaults:
  - override /model: rbm
data: { name: published/mobility_of_six, drop: [item_4_or_6] }
eval: { fold_column: split }
model: { n_hidden: 3 }
stages:
  # The package steps after every row at its rate over the number of rows. That is one full-batch step here.
  train:
    optimizer: { name: SGD, lr: 0.01 }
    epochs: 1000
    batch_size: full
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    sampler: { name: cd, k: 1 }
published:
  - { measure: training_cells_right, figure: 83.6%, baseline: independent, tuned: rbm }
  - { measure: cells_right, honest: 82.75%, baseline: independent, tuned: rbm }
  - { measure: log_likelihood, baseline: independent, tuned: rbm }
