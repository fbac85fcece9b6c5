# @package _global_
# Autoencoder: a code for each row or image, and how well it gives that back.
model:
  name: autoencoder
  hidden_sizes: auto # one hidden layer, then a code of a third of the inputs, from 2 to 32
  activation: silu
  code_activation: linear
  output: auto # logistic for pixels and yes-or-no columns, otherwise linear
stages:
  train: { task: reconstruction, budget: 1.5 }
by_kind:
  table|series|sequences:
    stages:
      train: { optimizer: { lr: 0.01 } }
