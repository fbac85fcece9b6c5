# @package _global_
data: { kind: series }
default_model: elman
members: 3
