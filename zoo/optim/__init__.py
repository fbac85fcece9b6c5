"""The optimisers that torch lacks, as ordinary `torch.optim.Optimizer`s."""

from zoo.optim.conjugate_gradient import ConjugateGradient
from zoo.optim.muon import Muon
from zoo.optim.rprop import RpropMinus, RpropPlus, RpropSag, RpropSlr

__all__ = ["ConjugateGradient", "Muon", "RpropMinus", "RpropPlus", "RpropSag", "RpropSlr"]
