# @package stages.train
# Adam, the default.
optimizer: { name: null } # in place of any that the model names
