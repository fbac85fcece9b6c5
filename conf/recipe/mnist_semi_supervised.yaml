# @package _global_
# MNIST from 1,000 labels and the other images without theirs, with no augmentation.
#   zoo train recipe=mnist_semi_supervised
defaults:
  - override /kind: images
  - override /model: lenet
  - override /data: mnist
data: { train_size: 1000 }
eval: { seed: "${seed}" } # so that each seed draws its own labels
stages:
  train:
    task: semi_supervised
    batch_size: 32
    unlabelled_batch_size: 96
    sharpening: 2
    balance_weight: 1
    label_smoothing: 0
    augment: { shift: 0, rotate: 0, zoom: 0 }
