# @package _global_
stages:
  train:
    epochs: 250 # of 192 batches each, so 24,000 steps
    batch_size: 128
    optimizer: { name: AdamW, lr: 0.002, betas: [0.9, 0.98], weight_decay: 0.01 }
    schedule: { name: warm_linear, warmup: 0.04, decay: 0.7 }
    clip_norm: 0.5
    validation: 0 # no series is drawn twice, so none can be overfitted
    weight_decay: 0
trainer: { accumulate_grad_batches: 2 } # a batch has one frequency, and a step should see more
