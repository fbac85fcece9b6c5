# @package _global_
# Diabetes by plain backpropagation (Lewis, with RSNNS).
#   zoo train recipe=published/pima_backprop
defaults:
  - override /model: classic
data: { name: published/pima, target: diabetes }
eval: { fold_column: split }
model: { hidden_sizes: [12, 8], init: uniform, init_scale: 0.3 }
stages:
  train:
    loss: squared_error # a linear output, fitted to -1 and +1
    epochs: 1000
    # The source steps after every row at rate 0.2. Over 30 rows that would be a rate of 6, which diverges
    # in one step, so momentum spreads it out: 0.3 / (1 - 0.95) = 6.
    batch_size: 30
    optimizer: { name: SGD, lr: 0.3, momentum: 0.95 }
published:
  - { measure: accuracy, figure: 75.8%, honest: 72.4% ± 3.1 }
