# @package _global_
# MNIST from 1,000 labels and the other images without theirs, with no distortions.
#   zoo train recipe=mnist_semi_supervised
defaults:
  - override /kind: images
  - override /model: convnet
  - override /data: mnist
data: { train_size: 1000 }
eval: { seed: "${seed}" } # so that each seed draws its own labels
model: { channels: [16, 32, 64, 64], depth: [1, 1, 2, 1] }
stages:
  train:
    task: semi_supervised
    budget: 0.3
    batch_size: 32
    unlabelled_batch_size: 64
    sharpening: 2
    balance_weight: 1
    weight_decay: 0
    augment: { shift: 0, rotate: 0, zoom: 0, spared: 0 }
