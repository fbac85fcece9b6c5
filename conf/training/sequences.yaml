# @package stages.train
clip_norm: 1.0
budget: 0.5
