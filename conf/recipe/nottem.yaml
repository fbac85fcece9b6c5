# @package _global_
# Monthly air temperature in Nottingham, 1920 to 1939.
#   zoo train recipe=nottem
defaults:
  - override /kind: series
  - override /data: nottem
eval: { horizon: 24 }
