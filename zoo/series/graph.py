"""What is exported of a forecaster."""

import torch
from torch import Tensor

from zoo.predictor.onnx import EXAMPLE_ROWS, Graph, exportable
from zoo.series.model import SeriesModel

OUTSIDE = (
    "The decomposition and the forecast loop. The graph is one step: from the last remainders and levels to "
    "the next remainder. See zoo.series.model for the rest."
)
BLENDED = " The pretrained network that this one is blended with, and the intervals: see zoo.series.blend."


class StepGraph(Graph):
    """One step of a forecaster on its decomposed series, which gives the next remainder."""

    def __init__(self, model: SeriesModel) -> None:
        super().__init__()
        self.window, self.network, self.dtype = model.method.window, exportable(model.network), model.dtype
        self.n_targets, self.n_covariates = len(model.schema.targets), model.covariates.width
        outside = OUTSIDE + BLENDED if model.others else OUTSIDE
        self.output_names, self.metadata = ["next_remainder"], {"outside_the_graph": outside}

    def example(self) -> dict[str, Tensor]:
        steps = self.window.steps or 1
        lengths = {"remainder": self.window.span, "level": steps, "pull": 1}
        inputs = {name: torch.zeros(EXAMPLE_ROWS, length, self.n_targets) for name, length in lengths.items()}
        if self.n_covariates:
            inputs["covariates"] = torch.zeros(EXAMPLE_ROWS, steps, self.n_covariates)
        return inputs

    def forward(self, *inputs: Tensor) -> Tensor:
        remainder, level, pull, *rest = inputs
        covariates = rest[0] if rest else level[..., :0]
        x = self.window.inputs(remainder, level, pull, covariates)
        return level[:, -1] + self.network(x.to(self.dtype))
