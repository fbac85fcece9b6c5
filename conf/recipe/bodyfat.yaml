# @package _global_
# Body fat of 71 women, from body measurements.
#   zoo train recipe=bodyfat
defaults:
  - table
  - override /data: bodyfat
