# @package stages.train
# Nonlinear conjugate gradient; full batch.
optimizer: { name: ConjugateGradient, max_iter: 3 }
