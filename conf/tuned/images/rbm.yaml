# @package _global_
model: { n_hidden: 128 }
stages:
  train: { sampler: { k: 1 }, optimizer: { lr: 0.005 }, budget: 3 }
