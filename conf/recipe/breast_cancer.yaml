# @package _global_
# Malignant or benign, for 569 tumours.
#   zoo train recipe=breast_cancer
defaults:
  - override /data: breast_cancer
