# @package _global_
# Least squares on an orthogonal polynomial of each input.
defaults:
  - override /training: null
model:
  name: polynomial
  degree: 2
