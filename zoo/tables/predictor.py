"""A saved model of a table."""

from torch import nn

from zoo.predictor.storage import State
from zoo.predictor.supervised import SupervisedPredictor, new_linear
from zoo.tables.trees import Trees


class TablePredictor(SupervisedPredictor):
    """Predicts from a frame or a file. Gradient boosting is among its baselines."""

    @staticmethod
    def new_baseline(state: State, name: str) -> nn.Module:
        if name == "boosting":
            return Trees(**state.tensors_under("boosting.network"))
        return new_linear(state, name)
