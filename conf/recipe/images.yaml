# @package _global_
# Classify your own images, one folder a class, with a small convolutional network.
#   zoo train recipe=images data.path=photos/
defaults:
  - override /kind: images
