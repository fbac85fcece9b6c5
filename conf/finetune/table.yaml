# @package stages.train
body_rate: 0.3
anchored: true
weight_decay: 3
lasso: 0
