# @package _global_
# MNIST by one softmax layer (Deeplearning4j).
#   zoo train recipe=published/mnist_softmax
defaults:
  - override /kind: images
  - override /model: linear
  - override /data: mnist
data: { scaling: binary }
stages:
  train:
    # The source names conjugate gradient, but on batches of 100 each direction is lost with its batch. What
    # remains is SGD with its clipping and momentum. The rate and the epochs are our choice.
    optimizer: { name: SGD, lr: 0.02 }
    momentum_schedule: { 1: 0.5, 3: 0.9 }
    clip_value: 1
    batch_size: 100
    epochs: 5
    schedule: { name: constant }
    weight_decay: 0
published:
  - { measure: accuracy, figure: 89.45%, tuned: mnist_softmax }
