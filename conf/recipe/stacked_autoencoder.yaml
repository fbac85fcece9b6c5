# @package _global_
# Pretrain denoising autoencoders, then fine-tune them on your target.
#   zoo train recipe=stacked_autoencoder data.path=table.csv data.target=label
defaults:
  - override /model: stacked_autoencoder
