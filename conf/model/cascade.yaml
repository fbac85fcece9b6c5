# @package _global_
# Cascade-correlation: grows its own hidden units.
model:
  name: cascade
  max_hidden: 25
members: 3
stages:
  train: { patience: 4 } # stop after four new units that do not help the validation rows
