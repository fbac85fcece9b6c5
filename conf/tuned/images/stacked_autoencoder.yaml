# @package _global_
model: { hidden_sizes: [256, 256], activation: relu }
members: 1
stages:
  pretrain: { optimizer: { lr: 0.002 }, budget: 1 }
