# @package _global_
# Temperature a month ahead, by a Jordan network (Lewis, with RSNNS).
#   zoo train recipe=published/nottem_jordan
defaults:
  - override /kind: series
  - override /data: nottem
  - override /model: classic
data: { log: [temperature], decompose: false, lags: 12, window: 6 }
eval: { horizon: 1, holdout: 38, folds: 1 } # the last 38 months, in time order; the source drew them at random
model: # as RSNNS builds it
  name: jordan
  hidden_sizes: [2]
  activation: logistic
  self_weight: 0.3
  initial_context: 0.5
  truncate: 1
  output_bias: false
  init_range: 1.0
  teacher_forcing: true
stages:
  train:
    # The source steps after every month at rate 0.01, and carries its context through the epoch. Here a batch
    # is 19 months, each with the five before it for a context, at 19 times that rate.
    batch_size: 19
    optimizer: { name: SGD, lr: 0.19 }
    epochs: 1000
published:
  - { measure: rmse, honest: 2.53 ± 0.20, baseline: seasonal_naive }
  - { measure: squared_correlation, figure: "0.905", honest: "0.911", baseline: seasonal_naive }
