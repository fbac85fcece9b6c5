# @package stages.train
# RMSprop.
optimizer: { name: RMSprop, lr: 0.003, alpha: 0.9 }
