# @package stages.train
# Adam with decoupled weight decay.
optimizer: { name: AdamW, lr: 0.01, weight_decay: 0.01 }
