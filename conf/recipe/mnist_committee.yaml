# @package _global_
# MNIST by five convolutional networks, each of which sees the digits in another way.
#   zoo train recipe=mnist_committee
defaults:
  - mnist_convnet
members: 5
model:
  preparations: [plain, upright, narrow, medium, wide]
