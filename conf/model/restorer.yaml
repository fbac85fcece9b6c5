# @package _global_
# Restorer: convolutions that learn the correction of a spoiled image, at any size.
model:
  name: restorer
stages:
  train: { task: reconstruction, batch_size: 16, budget: 0.5 }
