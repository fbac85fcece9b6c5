# @package _global_
# Miles per gallon of 392 cars.
#   zoo train recipe=auto
defaults:
  - override /data: auto
