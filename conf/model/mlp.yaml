# @package _global_
# Multilayer perceptron, with the tuned default sizes.
model:
  name: mlp
by_kind:
  table|series|sequences:
    # Chosen on other folds and other tables than the ones they are scored on: see docs/benchmarks.md.
    model: { hidden_sizes: [64, 64, 64], activation: silu, input_clip: 3.0, input_scale: true, skip: true }
  table:
    model: { bins: 16 }
    stages:
      train: { budget: 0.6, averaging: 0.3, label_smoothing: 0, bfloat16: true }
  images:
    model: { hidden_sizes: [512, 256], activation: relu }
    stages:
      train: { optimizer: { lr: 0.002 }, augment: { shift: 0.05, rotate: 8, zoom: 0.08 } }
