# @package _global_
# The digits' distribution, by an RBM of 500 hidden units.
#   zoo train recipe=mnist_rbm
defaults:
  - override /kind: images
  - override /model: rbm
  - override /data: mnist
model: { n_hidden: 500 }
stages:
  train: { epochs: 80, batch_size: 100, optimizer: { lr: 0.004 }, weight_decay: 3, sampler: { k: 3 } }
