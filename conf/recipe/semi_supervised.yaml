# @package _global_
# Learn classes from a few labels and many rows with a blank target, or images with no label.
#   zoo train recipe=semi_supervised data.path=table.csv data.target=label
stages:
  train: { task: semi_supervised }
