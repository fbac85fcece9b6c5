# @package stages.train
# Adam, the default.
optimizer: {}
