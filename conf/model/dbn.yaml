# @package _global_
# Deep belief network: RBMs pretrained one by one, then fine-tuned on the target.
model:
  name: dbn
  hidden_sizes: [64, 64]
  visible: auto
members: 3
stages:
  pretrain:
    layerwise: true
    top_sampler: { name: pcd } # CD-1 learns better features, but samples from it collapse to one kind
    optimizer: { lr: 0.01 }
    validation: 0
    budget: 0.5
