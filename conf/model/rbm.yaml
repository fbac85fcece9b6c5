# @package _global_
# Restricted Boltzmann machine: a distribution over rows or images.
model:
  name: rbm
  visible: auto # binary for pixels and yes-or-no columns, otherwise Gaussian
stages:
  train: { sampler: { name: pcd }, validation: 0 }
by_kind:
  table|series|sequences:
    model: { n_hidden: 16 } # few enough for an exact likelihood
    stages:
      train: { sampler: { k: 3 }, optimizer: { lr: 0.02 }, budget: 1.5 }
  images:
    model: { n_hidden: 128 }
    stages:
      train: { sampler: { k: 1 }, optimizer: { lr: 0.005 }, budget: 3, bfloat16: true }
