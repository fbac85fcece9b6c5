# @package _global_
# House prices in 506 Boston districts, from nine inputs.
#   zoo train recipe=boston
defaults:
  - override /data: boston
