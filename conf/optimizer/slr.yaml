# @package stages.train
# Globally convergent Rprop, by the smallest learning rate; full batch.
optimizer: { name: RpropSlr }
