# @package _global_
# 1,797 small handwritten digits, with no download.
#   zoo train recipe=digits
defaults:
  - override /kind: images
  - override /data: digits
