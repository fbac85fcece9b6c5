# @package stages.train
optimizer: { lr: 0.003 }
