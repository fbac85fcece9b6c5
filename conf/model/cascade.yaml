# @package _global_
# Cascade-correlation: grows its own hidden units.
model:
  name: cascade
  max_hidden: 25
members: 3
stages:
  train:
    validation: 0.2
    patience: 4 # stop after four new units that do not help the validation rows
    budget: 1 # it takes no gradient steps to budget or clip
    clip_norm: null
