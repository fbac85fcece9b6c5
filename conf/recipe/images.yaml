# @package _global_
# Classify your own images, one folder a class, with LeNet-5.
#   zoo train recipe=images data.path=photos/
defaults:
  - override /kind: images
