# @package _global_
# y = x² from 50 points, by Rprop+ (Lewis, with neuralnet).
#   zoo train recipe=published/square
defaults:
  - override /model: classic
  - override /optimizer: rprop_plus
data: { name: published/square, target: "y", scaling: none, target_scaling: none }
eval: { fold_column: split }
model: { hidden_sizes: [3, 3], init: normal }
stages:
  train: { loss: summed_squared_error, gradient_threshold: 0.01 }
published:
  - { measure: mse, honest: "0.00091" }
  - { measure: training_error, figure: "0.0128", honest: "0.0128" }
