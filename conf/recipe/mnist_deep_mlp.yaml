# @package _global_
# MNIST by a deep multilayer perceptron, with elastic distortions.
#   zoo train recipe=mnist_deep_mlp
defaults:
  - override /kind: images
  - override /model: mlp
  - override /data: mnist
model: { hidden_sizes: [1024, 512, 256], activation: gelu, batch_norm: true }
stages:
  train:
    epochs: 100
    batch_size: 256
    optimizer: { name: AdamW, lr: 0.004, weight_decay: 0.05 }
    schedule: { name: warm_linear, warmup: 0.05, decay: 0.95 }
    weight_decay: 0
    label_smoothing: 0.1
    focus: 0.75
    augment: { shift: 0.05, rotate: 14, zoom: 0.12, stretch: 0.15, elastic: 0.035, spared: 0.1 }
