# @package stages.train
# Globally convergent Rprop, by the smallest absolute gradient; full batch.
optimizer: { name: RpropSag }
