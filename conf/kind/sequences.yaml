# @package _global_
data: { kind: sequences }
members: 3
stages:
  train: { clip_norm: 1.0, budget: 0.5 }
