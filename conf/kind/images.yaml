# @package _global_
data: { kind: images }
default_model: convnet
eval: { folds: 1 } # the test set, or one hold-out
members: 1
