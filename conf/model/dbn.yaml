# @package _global_
# Deep belief network: RBMs pretrained one by one, then fine-tuned on the target.
model:
  name: dbn
  visible: auto
stages:
  pretrain:
    layerwise: true
    top_sampler: { name: pcd } # CD-1 learns better features, but samples from it collapse to one kind
    validation: 0
by_kind:
  table|series|sequences:
    members: 3
    stages:
      pretrain: { optimizer: { lr: 0.01 }, budget: 0.5 }
  table|sequences:
    model: { hidden_sizes: [64, 64] }
  series:
    model: { hidden_sizes: [16] }
    stages:
      train: { weight_decay: 3 } # it has no linear path, and more decay would silence its units
  images:
    model: { hidden_sizes: [256, 256] }
    stages:
      pretrain: { optimizer: { lr: 0.003 } }
