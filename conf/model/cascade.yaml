# @package _global_
# Cascade-correlation: grows its own hidden units.
defaults:
  - override /training: null
model:
  name: cascade
  max_hidden: 25
members: 3
stages:
  train: { patience: 4 } # stop after four new units that do not help the validation rows
by_kind:
  series:
    stages:
      train: { weight_decay: 80 }
