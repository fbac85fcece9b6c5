# @package stages.train
# Adagrad.
optimizer: { name: Adagrad, lr: 0.05 }
