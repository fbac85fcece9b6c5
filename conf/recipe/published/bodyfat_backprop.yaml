# @package _global_
# Waist and hip size, two targets, by backpropagation (Lewis, with deepnet).
#   zoo train recipe=published/bodyfat_backprop
defaults:
  - override /model: classic
data:
  name: published/bodyfat
  target: [waistcirc, hipcirc]
  log: [age, DEXfat, waistcirc, hipcirc, elbowbreadth, kneebreadth, anthro3a, anthro3b, anthro3c, anthro4]
eval: { fold_column: split }
model: { hidden_sizes: [8, 4], init: uniform, init_scale: 0.1 }
stages:
  train:
    optimizer: { name: SGD, lr: 0.02, momentum: 0.74 }
    epochs: 970
    batch_size: 25 # not given; with all 50 rows a step, one seed in seven never leaves the first plateau
published:
  - { measure: standardised_mse, target: waistcirc, figure: "0.144", honest: 0.240 ± 0.027 }
  - { measure: standardised_mse, target: hipcirc, figure: "0.141", honest: 0.174 ± 0.008 }
