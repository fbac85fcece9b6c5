# @package _global_
# A salary above 100,000, from four answers in a survey (Oyogo, with Keras).
#   zoo train recipe=published/salary
defaults:
  - override /data: salary
  - override /model: classic
data: { scaling: min_max }
eval: { holdout: 0.3 } # the source's rows are not known
model: { hidden_sizes: [10, 10], activation: relu } # one logit does the job of two sigmoid outputs
stages:
  train:
    epochs: 100
    validation: 0.2
    # The source's batches of 5 make 240,000 steps. These are 20 times as large, at a rate of our choice.
    batch_size: 100
    optimizer: { name: Adagrad, lr: 0.05 }
published:
  - { measure: accuracy }
