# @package _global_
# MNIST by LeNet with logistic units (Deeplearning4j).
#   zoo train recipe=published/mnist_lenet
defaults:
  - override /kind: images
  - override /model: classic
  - override /data: mnist
data: { scaling: standard } # with pixels from 0 to 1 it stays at chance for epochs
model:
  name: lenet
  activation: logistic
  init: normal
  init_scale: 0.1 # N(0, 0.01), with 0.01 taken as the variance
  convolution_biases: [0, 1]
stages:
  train:
    # The source gives no epochs, batch or reduction. Its rate trains if the loss is summed, with momentum.
    optimizer: { name: SGD, lr: 0.001, momentum: 0.9 }
    loss: summed_cross_entropy
    batch_size: 100
    epochs: 8
    schedule: { name: ReduceLROnPlateau, factor: 0.1, patience: 1 }
    validation: 0.1
published:
  - { measure: accuracy, figure: about 98%, tuned: mnist_lenet }
