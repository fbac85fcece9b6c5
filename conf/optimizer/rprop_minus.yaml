# @package stages.train
# Rprop-, without backtracking; full batch.
optimizer: { name: RpropMinus }
