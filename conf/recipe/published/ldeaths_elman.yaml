# @package _global_
# Lung deaths a month ahead, by an Elman network (Lewis, with RSNNS).
#   zoo train recipe=published/ldeaths_elman
defaults:
  - override /kind: series
  - override /data: ldeaths
  - override /model: classic
data: { log: [ldeaths], decompose: false, lags: 12, window: 6 }
eval: { horizon: 1, holdout: 15, folds: 1 } # the last 15 months, in time order; the source drew them at random
model: # as RSNNS builds it
  name: elman
  hidden_sizes: [1, 1]
  activation: logistic
  self_weight: 0.3
  initial_context: 0.5
  truncate: 1
  output_bias: false
  init_range: 1.0
stages:
  train:
    # The source steps after every month at rate 0.1, and carries its context through the epoch. Here a batch
    # is 5 months, each with the five before it for a context, at 5 times that rate.
    batch_size: 5
    optimizer: { name: SGD, lr: 0.5 }
    epochs: 1000
published:
  - { measure: rmse, honest: 426 ± 23, baseline: seasonal_naive }
  - { measure: squared_correlation, figure: "0.785", honest: "0.675", baseline: seasonal_naive }
