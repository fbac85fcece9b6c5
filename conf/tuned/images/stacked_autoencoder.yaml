# @package _global_
model: { hidden_sizes: [256, 256] }
members: 1
stages:
  pretrain: { optimizer: { lr: 0.003 }, budget: 1 }
