# @package _global_
# One plain multilayer perceptron, as the classic texts train it: no decay, schedule or early stopping.
model:
  name: mlp
  hidden_sizes: [10]
  activation: logistic
members: 1
stages:
  train: { schedule: { name: constant }, weight_decay: 0, label_smoothing: 0, validation: 0 }
