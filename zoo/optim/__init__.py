"""The classic full-batch optimisers that torch lacks, as ordinary `torch.optim.Optimizer`s."""

from zoo.optim.conjugate_gradient import ConjugateGradient
from zoo.optim.rprop import RpropMinus, RpropPlus, RpropSag, RpropSlr

__all__ = ["ConjugateGradient", "RpropMinus", "RpropPlus", "RpropSag", "RpropSlr"]
