# @package stages.train
# Stochastic gradient descent with momentum: classic backpropagation.
optimizer: { name: SGD, lr: 0.05, momentum: 0.9 }
