# @package _global_
data: { kind: sequences }
default_model: elman
members: 3
