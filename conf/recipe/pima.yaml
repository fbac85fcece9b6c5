# @package _global_
# Diabetes in 768 women, with missing values.
#   zoo train recipe=pima
defaults:
  - override /data: pima
