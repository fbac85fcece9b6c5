"""A saved model as one module from plain tensors to answers, with no control flow that depends on them."""

import math
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from zoo.data.schema import Schema
from zoo.io.dates import CYCLES
from zoo.models import KNN, CascadeCorrelation


class RowGraph(nn.Module):
    """Takes the inputs that `example` has: see `zoo.predictor.export` for their meaning."""

    def __init__(self, schema: Schema, model: Any) -> None:
        super().__init__()
        self.schema, self.model = schema, deepcopy(model).eval()
        self.plain = [column for column in schema.inputs if not column.levels]
        self.coded = [column for column in schema.inputs if column.levels]
        for network in self.model.networks:
            make_plain(network)

    def example(self) -> dict[str, Tensor]:
        """Three rows: with fewer, the exporter would fix the batch size."""
        if self.schema.image:
            return {"pixels": torch.zeros(3, *self.schema.image.shape)}
        rows = (3, self.schema.order.steps) if self.schema.order else (3,)
        inputs = {
            "numbers": torch.ones(*rows, len(self.plain), dtype=torch.float64),
            "codes": torch.zeros(*rows, len(self.coded), dtype=torch.long),
            "lengths": torch.ones(3 if self.schema.order else 0, dtype=torch.long),
        }
        return {name: x for name, x in inputs.items() if x.numel()}

    def forward(self, *given: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        inputs = dict(zip(self.example(), given, strict=True))
        numbers, codes = (given[0], given[0]) if self.schema.image else self._rows(**inputs)
        if self.schema.targets:
            return self.model(numbers, codes)
        x, network = self.model.inputs(numbers, codes), self.model.network
        code = network.encode(x.to(next(network.parameters()).dtype))
        return code, (network.decode(code) - x).square().sum(1)

    def _rows(self, numbers: Any = None, codes: Any = None, lengths: Any = None) -> tuple[Tensor, Tensor]:
        """What `Schema.encode` makes of the same columns."""
        values, categories = [], []
        for column in self.schema.inputs:
            if column.kind == "category":
                categories.append(codes[..., self.coded.index(column)])
            elif column.kind == "ordered":
                code = codes[..., self.coded.index(column)]
                values.append(code.double().where((code >= 0) & (code < len(column.levels)), torch.nan))
            else:
                own = numbers[..., self.plain.index(column)]
                values.append(own := own.where(own.abs() < torch.inf, torch.nan))
                turns = [own / torch.tensor(CYCLES[cycle], dtype=torch.float64) for cycle in column.cycles]
                angles = [(2 * math.pi * (turn - turn.floor())).float() for turn in turns]
                values += [wave(angle).double() for angle in angles for wave in (torch.sin, torch.cos)]
        if self.schema.order:
            categories.append((torch.arange(self.schema.order.steps) < lengths[:, None]).long())
        like = (values or categories)[0][..., None][..., :0]
        return (
            torch.stack(values, -1) if values else like.double(),
            torch.stack(categories, -1) if categories else like.long(),
        )


class StepGraph(nn.Module):
    """One step of a forecaster, on its decomposed series: the next remainder."""

    def __init__(self, forecaster: Any) -> None:
        super().__init__()
        self.window, self.network = forecaster.model.method.window, deepcopy(forecaster.module).eval()
        self.n_targets, self.n_covariates = len(forecaster.schema.targets), forecaster.model.covariates.width
        self.dtype = next(self.network.parameters(), torch.zeros(0, dtype=torch.float64)).dtype
        for network in self.network.modules():
            make_plain(network)

    def example(self) -> dict[str, Tensor]:
        steps = self.window.steps or 1
        shapes = {"remainder": self.window.span, "level": steps, "pull": 1}
        inputs = {name: torch.zeros(3, count, self.n_targets) for name, count in shapes.items()}
        return inputs | (
            {"covariates": torch.zeros(3, steps, self.n_covariates)} if self.n_covariates else {}
        )

    def forward(self, *given: Tensor) -> Tensor:
        remainder, level, pull, covariates = (*given, given[1][..., :0])[:4]
        x = self.window.inputs(remainder, level, pull, covariates)
        return level[:, -1] + self.network(x.to(self.dtype))


def make_plain(network: nn.Module) -> None:
    """Fix what depends on a tensor's value."""
    if isinstance(network, CascadeCorrelation):
        grown = int(network.n_hidden)
        del network.n_hidden
        network.n_hidden = grown  # type: ignore[assignment]
    elif isinstance(network, KNN):
        network.neighbours = network.neighbours_at_once  # type: ignore[method-assign]
