# @package _global_
# Boston house prices by backpropagation (Lewis, with deepnet).
#   zoo train recipe=published/boston_backprop
defaults:
  - override /data: boston
  - override /model: classic
data: { name: published/boston }
eval: { fold_column: split }
model: { hidden_sizes: [10, 12, 20], init: uniform, init_scale: 0.1 } # deepnet starts each bias at 0.1
stages:
  train:
    optimizer: { name: SGD, lr: 0.58, momentum: 0.74 }
    epochs: 970
    batch_size: 60 # seven even batches; deepnet's last one is short
published:
  - { measure: mse, figure: "7.21", honest: 13.7 ± 3.3 }
  - { measure: squared_correlation, figure: "0.931", honest: "0.874" }
