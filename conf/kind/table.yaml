# @package _global_
data: { kind: table }
default_model: blend
