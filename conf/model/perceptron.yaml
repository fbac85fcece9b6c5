# @package _global_
# Rosenblatt's perceptron, for classes.
model:
  name: perceptron
members: 5 # each meets the rows in its own order, and they vote
stages:
  train:
    optimizer: { name: SGD, lr: 1.0 }
    schedule: { name: constant }
    batch_size: 1
    weight_decay: 0
    validation: 0.2 # where no line separates the classes the rule never settles, so keep its best epoch
