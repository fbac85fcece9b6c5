"""The architectures, as plain `nn.Module`s that import torch and nothing heavier."""

from zoo.models.ensemble import Ensemble
from zoo.models.linear import Linear
from zoo.models.mlp import MLP
from zoo.models.registry import MODELS

__all__ = ["MLP", "MODELS", "Ensemble", "Linear"]
