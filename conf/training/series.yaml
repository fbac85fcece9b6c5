# @package stages.train
# A series can spare no steps for validation; weight decay draws it towards the decomposition instead.
validation: 0
weight_decay: 80
budget: 0.3
