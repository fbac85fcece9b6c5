# @package _global_
# Forecast your own series, with the pretrained forecaster and an Elman network, blended.
#   zoo train recipe=series data.path=sales.csv data.time=month data.target=units eval.horizon=12
defaults:
  - override /kind: series
