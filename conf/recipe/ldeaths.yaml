# @package _global_
# Monthly deaths from lung disease in the UK, 1974 to 1979.
#   zoo train recipe=ldeaths
defaults:
  - override /kind: series
  - override /data: ldeaths
eval: { horizon: 12 }
