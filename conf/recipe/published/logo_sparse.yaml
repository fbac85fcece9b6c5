# @package _global_
# The R logo by a sparse autoencoder (Lewis, with autoencoder).
#   zoo train recipe=published/logo_sparse
defaults:
  - override /model: autoencoder
  - override /optimizer: lbfgs
data: { name: logo, scaling: joint_min_max }
eval: { holdout: 0.2 } # the source scores the rows that it trains on
model: { hidden_sizes: [60], activation: logistic, code_activation: null, output: logistic }
stages:
  train:
    loss: squared_error
    epochs: 20 # of five L-BFGS iterations each, in place of the source's BFGS and its loose tolerance
    sparsity: 0.3
    sparsity_weight: 1.0e-5
    weight_decay: 0.0008 # 1e-5 for each of the 80 rows
    validation: 0
published:
  - { measure: training_reconstruction_error, figure: "0.349", baseline: mean, tuned: autoencoder }
  - { measure: reconstruction_error, baseline: mean, tuned: autoencoder }
