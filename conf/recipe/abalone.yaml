# @package _global_
# Age of 4,177 abalone, from size and sex.
#   zoo train recipe=abalone
defaults:
  - override /data: abalone
