# @package _global_
# k nearest neighbours.
defaults:
  - override /training: null
model:
  name: knn
  k: 5
