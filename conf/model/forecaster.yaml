# @package _global_
# The network of the pretrained forecaster, which gives quantiles from a history alone.
model:
  name: forecaster
by_kind:
  series: # it is used as it is; the stage is that of `zoo finetune forecaster`
    members: 1
    stages:
      train:
        epochs: 10 # of 1 to 20 batches, by the number of values
        budget: 1
        optimizer: { name: Adam, lr: 0.0002 }
        clip_norm: 0.5
        weight_decay: 0
