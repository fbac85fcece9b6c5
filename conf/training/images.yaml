# @package stages.train
optimizer: { lr: 0.003 }
validation: 0
label_smoothing: 0.05
