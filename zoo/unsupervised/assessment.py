"""Scoring a model that has no target, by its reconstruction error and its log-likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
import torch

from zoo._utils.seeding import seeded
from zoo.data.dataset import ExampleDataset
from zoo.evaluation.assessment import ExampleAssessment, held_out_of
from zoo.models import RBM
from zoo.predictor.unsupervised_model import UnsupervisedModel
from zoo.report.describe import number
from zoo.sampling.likelihood import is_enumerable, reverse_ais

REVERSED_ROWS = 100
AIS_STEPS = (2000, 10_000)  # for a small RBM; for a large one


def annealing_steps(rbm: RBM) -> int:
    return AIS_STEPS[rbm.weight.numel() > 20_000]


class Likelihood(TypedDict):
    """How a log-likelihood was found."""

    method: str  # "exact" or "AIS"
    binarised: bool  # whether shades were drawn as 0 or 1
    steps: NotRequired[int]
    reverse_ais: NotRequired[float]


@dataclass
class UnsupervisedAssessment(ExampleAssessment):
    models: Sequence[Mapping[str, UnsupervisedModel]]  # for each split: "model" and the baselines

    @cached_property
    def likelihood(self) -> Likelihood | None:
        """How the log-likelihood was found and, if by AIS, what reverse AIS gives on the first split."""
        model, test = self.models[0]["model"], self.protocol.splits[0].test
        if not model.has_likelihood:
            return None
        rbm, sample = model.rbm, self.rows[test[:: -(-len(test) // REVERSED_ROWS)]]
        states = torch.cat(list(model.states(sample)))
        binarised = not torch.equal(states, torch.cat(list(model.batches(sample))))
        if is_enumerable(rbm):
            return Likelihood(method="exact", binarised=binarised)
        base, steps = self.models[0]["independent"].rbm.visible_bias, annealing_steps(rbm)
        with torch.no_grad(), seeded():
            gap = reverse_ais(rbm, states, base, steps=steps) + rbm.free_energy(states) + model.log_partition
        reverse = self.scores.table["model"]["log_likelihood"].value + float(
            np.average(gap, weights=sample.weights_at())
        )
        return Likelihood(method="AIS", binarised=binarised, steps=steps, reverse_ais=reverse)

    @property
    def remarks(self) -> list[str]:
        if not (likelihood := self.likelihood):
            return super().remarks
        text = "The log-likelihood is in nats, and exact."
        if likelihood["method"] == "AIS":
            text = (
                f"The log-likelihood is in nats, by AIS in {likelihood['steps']:,} steps, which tends to "
                "flatter. Reverse AIS, which tends to the opposite, gives "
                f"{number(likelihood['reverse_ais'])}."
            )
        if likelihood["binarised"]:
            text += " Each shade was taken as the chance of a 1, and drawn once."
        return [*super().remarks, text]

    def details(self) -> dict[str, Any]:
        return {"likelihood": self.likelihood} if self.likelihood else {}


def assess(
    dataset: ExampleDataset, models: Sequence[Mapping[str, UnsupervisedModel]], metric: str
) -> UnsupervisedAssessment:
    """Score each split's test rows with that split's models: "model" and the baselines, by name."""
    measured = {
        name: pd.concat(
            pd.DataFrame(fitted[name].measure(dataset.rows[split.test]))
            for split, fitted in zip(dataset.protocol.splits, models, strict=True)
        )
        for name in models[0]
    }
    held_out = held_out_of(dataset, {name: frame.to_numpy() for name, frame in measured.items()})
    held_out.measures = list(measured["model"])
    return UnsupervisedAssessment(dataset.protocol, held_out, metric, dataset.rows, models)
