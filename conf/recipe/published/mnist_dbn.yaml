# @package _global_
# MNIST by a softmax on three frozen RBMs (Deeplearning4j).
#   zoo train recipe=published/mnist_dbn
defaults:
  - override /kind: images
  - override /model: dbn
  - override /data: mnist
data: { scaling: binary }
model: { hidden_sizes: [500, 250, 200] } # the RBMs start small, not from Xavier's draw
stages:
  pretrain: # the rate and the epochs are our choice
    top_sampler: { name: cd }
    optimizer: { name: SGD, lr: 0.05, momentum: 0.5 }
    epochs: 2
    batch_size: 100
    schedule: { name: constant }
    weight_decay: 0
  train: # as published/mnist_softmax
    freeze: [body]
    optimizer: { name: SGD, lr: 0.02 }
    epochs: 5
    batch_size: 100
    schedule: { name: constant }
    weight_decay: 0
    momentum_schedule: { 1: 0.5, 3: 0.9 }
    clip_value: 1
    label_smoothing: 0
published:
  - { measure: accuracy, figure: about 93%, tuned: mnist_dbn }
