# @package _global_
stages:
  train: { weight_decay: 10 }
