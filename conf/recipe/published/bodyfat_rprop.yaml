# @package _global_
# Waist and hip size, two targets, by Rprop+ (Lewis, with neuralnet).
#   zoo train recipe=published/bodyfat_rprop
defaults:
  - override /model: classic
  - override /optimizer: rprop_plus
data:
  name: published/bodyfat
  target: [waistcirc, hipcirc]
  log: [age, DEXfat, waistcirc, hipcirc, elbowbreadth, kneebreadth, anthro3a, anthro3b, anthro3c, anthro4]
eval: { fold_column: split }
model: { hidden_sizes: [8, 4], init: normal } # linear outputs: the source's logistic ones cannot go below 0
stages:
  train: { loss: summed_squared_error, gradient_threshold: 0.1 }
published:
  - { measure: standardised_mse, target: waistcirc, figure: "0.538", honest: 0.398 ± 0.114 }
  - { measure: standardised_mse, target: hipcirc, figure: "0.553", honest: 0.394 ± 0.125 }
