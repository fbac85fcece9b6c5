# @package _global_
data: { kind: series }
default_model: elman_blend
members: 3
