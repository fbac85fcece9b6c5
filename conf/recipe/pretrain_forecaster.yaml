# @package _global_
# Remake the forecaster weights from simulated series, in about 50 minutes on one core.
#   zoo train recipe=pretrain_forecaster
defaults:
  - override /kind: simulated
