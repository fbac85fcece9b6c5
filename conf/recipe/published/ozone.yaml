# @package _global_
# Ozone from the weather, over ten folds (Tierney, with Keras).
#   zoo train recipe=published/ozone
defaults:
  - override /data: ozone
  - override /model: classic
data: { name: published/ozone }
eval: { fold_column: split }
model: { hidden_sizes: [64, 64], activation: relu }
stages:
  train:
    optimizer: { name: RMSprop, lr: 0.001, alpha: 0.9 } # not given: Keras's defaults, as is the batch size
    batch_size: 32
    epochs: 100
    validation: 0.2 # drawn at random, and the best epoch is kept; Keras takes the last rows and epoch
published:
  - { measure: mse, honest: "18.54" }
