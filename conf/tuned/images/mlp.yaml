# @package _global_
model: { hidden_sizes: [512, 256], activation: relu, input_clip: null, input_scale: false, skip: false }
stages:
  train:
    optimizer: { lr: 0.002 }
    augment: { shift: 0.05, rotate: 8, zoom: 0.08 }
