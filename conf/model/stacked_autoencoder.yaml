# @package _global_
# Stacked autoencoders: pretrained one by one, then fine-tuned on the target or, with none, to reconstruct.
model:
  name: stacked_autoencoder
  output: auto
  tied: true
stages:
  pretrain:
    layerwise: true
    noise: { name: masking, level: 0.2 }
    validation: 0
by_kind:
  table|series|sequences:
    members: 3
    stages:
      pretrain: { optimizer: { lr: 0.01 }, budget: 0.5 }
  table|sequences:
    model: { hidden_sizes: [64, 32] }
  series:
    model: { hidden_sizes: [16] }
    stages:
      train: { weight_decay: 3 } # it has no linear path, and more decay would silence its units
  images:
    model: { hidden_sizes: [256, 256], activation: relu }
    stages:
      pretrain: { optimizer: { lr: 0.002 } }
