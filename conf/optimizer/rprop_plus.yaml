# @package stages.train
# Rprop+, with weight backtracking, as in neuralnet; full batch.
optimizer: { name: RpropPlus }
