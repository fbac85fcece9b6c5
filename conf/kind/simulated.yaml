# @package _global_
data: { kind: simulated }
default_model: forecaster
eval: { folds: 1 } # eval.holdout is the number of series that are scored
