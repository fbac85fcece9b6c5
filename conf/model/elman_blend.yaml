# @package _global_
# The default for series: Elman networks, averaged with the pretrained forecaster.
defaults:
  - /model/elman
blend: [forecaster]
