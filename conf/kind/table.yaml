# @package _global_
data: { kind: table }
