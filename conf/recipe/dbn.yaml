# @package _global_
# Pretrain RBMs, also on rows with no label, then fine-tune them on your target.
#   zoo train recipe=dbn data.path=table.csv data.target=label
defaults:
  - override /model: dbn
