"""The whole pretrained forecaster as one graph: history in, quantiles out."""

import torch
from torch import Tensor
from torch.export import Dim

from zoo.models.forecaster import QuantileForecaster
from zoo.predictor.onnx import EXAMPLE_ROWS, Graph, exportable


class QuantileGraph(Graph):
    """Maps history (batch, past), seasons (batch, 2) and steps (ahead,) to (batch, ahead, quantiles)."""

    has_tiny_constants = True

    def __init__(self, network: QuantileForecaster, has_covariates: bool = False) -> None:
        super().__init__()
        self.network, self.output_names = exportable(network), ["quantiles"]
        self.metadata = {
            "inputs": {
                "history": "float64 (batch, past): the oldest first. NaN marks a gap, and pads in front.",
                "seasons": "float64 (batch, 2): the steps in each cycle, the shorter first; 1 for none.",
                "steps": "int64 (ahead,): the steps to forecast, counted from 1.",
            },
            "quantiles": network.quantiles,
            "outside_the_graph": "Put each series on even steps, with NaN for missing and wild values.",
        }
        if has_covariates:
            self.metadata["outside_the_graph"] += " The covariates' effects: see zoo.series.quantile_model."

    def example(self) -> dict[str, Tensor]:
        return {
            "history": torch.ones(EXAMPLE_ROWS, 301, dtype=torch.float64),
            "seasons": torch.ones(EXAMPLE_ROWS, 2, dtype=torch.float64),
            "steps": torch.arange(1, 12),
        }

    def free_axes(self) -> tuple[dict[int, Dim], ...]:
        batch = Dim("batch")
        return {0: batch, 1: Dim("past")}, {0: batch}, {0: Dim("ahead")}

    def forward(self, *inputs: Tensor) -> Tensor:
        history, seasons, steps = inputs
        return self.network(history, steps, seasons)
