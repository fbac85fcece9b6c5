# @package _global_
data: { kind: images }
default_model: lenet
eval: { folds: 1 } # the test set, or one hold-out
members: 1
