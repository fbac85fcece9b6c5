# @package _global_
# Daily ozone in Los Angeles, from the weather.
#   zoo train recipe=ozone
defaults:
  - override /data: ozone
