# @package _global_
# Either of two survey answers from six, by a belief network (Lewis, with RcppDL).
#   zoo train recipe=published/mobility_dbn
defaults:
  - override /model: dbn
data: { name: published/mobility_of_six, target: item_4_or_6 }
eval: { fold_column: split }
members: 1
model: { hidden_sizes: [12, 10] }
stages:
  # The package steps after every row at its rate over the number of rows. That is one full-batch step here.
  pretrain:
    top_sampler: { name: cd }
    optimizer: { name: SGD, lr: 0.1 }
    epochs: 1000
    batch_size: full
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
  train: # all the layers; the package trains the head alone
    optimizer: { name: SGD, lr: 0.1 }
    epochs: 500
    batch_size: full
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    label_smoothing: 0
published:
  - { measure: accuracy, figure: 62.5%, honest: 67.0% ± 3.9, tuned: dbn }
