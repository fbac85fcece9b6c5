# @package _global_
# The network of the pretrained forecaster, which gives quantiles from a history alone.
model:
  name: forecaster
