# @package _global_
# Six survey answers by an RBM, in batches (Lewis, with deepnet).
#   zoo train recipe=published/mobility_rbm_batched
defaults:
  - override /model: rbm
data: { name: published/mobility_of_six, drop: [item_4_or_6] }
eval: { fold_column: split }
model: { n_hidden: 3 }
stages:
  train:
    optimizer: { name: SGD, lr: 0.8, momentum: 0.5 }
    epochs: 3
    batch_size: 100
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    sampler: { name: cd, k: 1 }
published:
  - { measure: log_likelihood, baseline: independent, tuned: rbm }
