# @package _global_
# Diabetes with the robust LMLS loss (Lewis, with AMORE).
#   zoo train recipe=published/pima_robust
defaults:
  - override /model: classic
data: { name: published/pima, target: diabetes }
eval: { fold_column: split }
model: { hidden_sizes: [12, 8], init: uniform, init_scale: 0.123 } # AMORE's sqrt(3 / 197 weights)
stages:
  train:
    loss: lmls # a linear output, fitted to -1 and +1
    epochs: 500
    batch_size: 20 # the source steps after every row at rate 0.01; 20 rows take 20 times that
    optimizer: { name: SGD, lr: 0.2, momentum: 0.5 }
published:
  - { measure: accuracy, figure: 78.2%, honest: 81.3% ± 0.9 }
