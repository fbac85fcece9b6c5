# @package _global_
# Abalone from ten rows, by a sparse autoencoder (Lewis, with autoencoder).
#   zoo train recipe=published/abalone_sparse
defaults:
  - override /model: autoencoder
  - override /optimizer: lbfgs
data: { name: published/abalone, scaling: joint_min_max }
eval: { fold_column: split }
model: { hidden_sizes: [5], activation: logistic, code_activation: null, output: logistic }
stages:
  train:
    loss: squared_error
    epochs: 20 # of five L-BFGS iterations each, in place of the source's BFGS and its loose tolerance
    sparsity: 0.07
    sparsity_weight: 1.0e-5
    weight_decay: 0.0001 # 1e-5 for each of the 10 rows
    validation: 0
published:
  - { measure: training_reconstruction_error, figure: "0.0165", honest: "0.0377", baseline: mean, tuned: autoencoder }
  - { measure: reconstruction_error, honest: "0.0502", baseline: mean, tuned: autoencoder }
