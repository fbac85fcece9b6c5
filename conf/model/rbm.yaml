# @package _global_
# Restricted Boltzmann machine: a distribution over rows or images.
model:
  name: rbm
  n_hidden: 16 # few enough for an exact likelihood
  visible: auto # binary for pixels and yes-or-no columns, otherwise Gaussian
stages:
  train: { sampler: { name: pcd, k: 3 }, optimizer: { lr: 0.02 }, validation: 0, budget: 1.5 }
