# @package _global_
# Forecast your own series, with an Elman network and the tuned defaults.
#   zoo train recipe=series data.path=sales.csv data.time=month data.target=units eval.horizon=12
defaults:
  - override /kind: series
