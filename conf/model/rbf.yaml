# @package _global_
# Radial-basis-function network, with a learnt width for each input.
defaults:
  - override /training: null
model:
  name: rbf
  n_centres: null # by the number of rows
