# @package _global_
# Features of which few are on at a time.
#   zoo train recipe=sparse_autoencoder data.path=table.csv
defaults:
  - override /model: autoencoder
model: { hidden_sizes: [32], activation: logistic, code_activation: null }
stages:
  train: { sparsity: 0.1, sparsity_weight: 1.0, optimizer: { lr: 0.03 } }
