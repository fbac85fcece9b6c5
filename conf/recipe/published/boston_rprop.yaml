# @package _global_
# Boston house prices by Rprop+ (Lewis, with neuralnet).
#   zoo train recipe=published/boston_rprop
defaults:
  - override /data: boston
  - override /model: classic
  - override /optimizer: rprop_plus
data: { name: published/boston }
eval: { fold_column: split }
model: { hidden_sizes: [10, 12, 20], init: normal }
stages:
  train: { loss: summed_squared_error, gradient_threshold: 0.1 }
published:
  - { measure: mse, figure: "22.06", honest: 17.1 ± 4.5 }
  - { measure: squared_correlation, figure: "0.809", honest: "0.835" }
