# @package _global_
# Stacked autoencoders: pretrained one by one, then fine-tuned on the target or, with none, to reconstruct.
model:
  name: stacked_autoencoder
  hidden_sizes: [64, 32]
  output: auto
  tied: true
members: 3
stages:
  pretrain:
    layerwise: true
    noise: { name: masking, level: 0.2 }
    optimizer: { lr: 0.01 }
    validation: 0
    budget: 0.5
