# @package _global_
# Body fat of 71 women, from body measurements.
#   zoo train recipe=bodyfat
defaults:
  - override /data: bodyfat
