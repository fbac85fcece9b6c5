# @package _global_
# One survey answer from seven, by stacked denoising autoencoders (Lewis, with RcppDL).
#   zoo train recipe=published/mobility_sda
defaults:
  - override /model: stacked_autoencoder
data: { name: published/mobility, target: item_3 }
eval: { fold_column: split }
members: 1
model: { hidden_sizes: [10, 10] }
stages:
  # The package steps after every row at its rate over the number of rows. That is one full-batch step here.
  pretrain:
    optimizer: { name: SGD, lr: 0.1 }
    epochs: 1000
    batch_size: full
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    noise: { level: 0.25 }
  train: # all the layers; the package trains the head alone
    optimizer: { name: SGD, lr: 0.1 }
    epochs: 500
    batch_size: full
    schedule: { name: constant }
    weight_decay: 0
    validation: 0
    label_smoothing: 0
published:
  - { measure: accuracy, set: [stages.pretrain.noise.level=0], figure: 74.5%, honest: 74.5%, tuned: stacked_autoencoder }
  - { measure: accuracy, figure: 74.5%, honest: 74.5%, tuned: stacked_autoencoder }
