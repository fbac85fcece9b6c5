"""Scoring models that have no target, beside PCA and the column means, or beside independent units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.splits import EvaluationProtocol
from zoo.evaluation.assessment import Assessment, scored_index
from zoo.evaluation.held_out import HeldOut
from zoo.models import RBM
from zoo.predictor.unsupervised_model import UnsupervisedModel, baseline_network
from zoo.sampling.likelihood import is_enumerable, reverse_ais

REVERSED_ROWS = 100
AIS_STEPS = (2000, 10_000)  # for a small RBM; for a large one


def annealing_steps(rbm: RBM) -> int:
    return AIS_STEPS[rbm.weight.numel() > 20_000]


@torch.no_grad()
def fit_baselines(model: UnsupervisedModel, rows: Rows) -> dict[str, UnsupervisedModel]:
    """On the model's own scaled inputs, so that their errors are in its units."""
    width, names = model.inputs.width, ["independent"] if model.has_likelihood else ["mean", "pca"]
    baselines = {
        who: UnsupervisedModel(model.inputs, baseline_network(who, model.network, width)) for who in names
    }
    mean = torch.stack([x.double().sum(0) for x in model.batches(rows)]).sum(0) / len(rows)
    centred = (x - mean.to(x.dtype) for x in model.batches(rows))
    if model.has_likelihood:
        rbm, variance = baselines["independent"].network, sum(x.square().sum(0) for x in centred) / len(rows)
        rbm.weight.zero_()
        rbm.start_as(mean, variance, len(rows))
        baselines["independent"].normalise(rbm.visible_bias, 0)
        return baselines

    constant, pca = (baselines[who].network.layers[0] for who in names)
    constant.weight.zero_()
    constant.decoder_bias.copy_(mean)
    if len(rows) < width:  # fewer rows than inputs: the rows themselves are the smaller problem
        axes = torch.linalg.svd(torch.cat(list(centred)).double(), full_matrices=False).Vh
    else:
        axes = torch.linalg.eigh(sum((x.T @ x).double() for x in centred)).eigenvectors.T.flip(0)
    pca.weight.zero_()[: len(axes)] = axes[: len(pca.weight)]
    pca.bias.copy_(-pca.weight.double() @ mean)
    pca.decoder_bias.copy_(mean)
    return baselines


@dataclass
class UnsupervisedAssessment(Assessment):
    rows: Rows

    @cached_property
    def likelihood(self) -> dict[str, Any] | None:
        """How the log-likelihood was found and, if by AIS, how far reverse AIS agrees on the first split."""
        model, split = self.models[0]["model"], self.protocol.splits[0]
        if not model.has_likelihood:
            return None
        rbm, sample = model.network, self.rows[split.test[:: -(-len(split.test) // REVERSED_ROWS)]]
        states, inputs = torch.cat(list(model.states(sample))), torch.cat(list(model.batches(sample)))
        how = {
            "method": "exact" if is_enumerable(rbm) else "AIS",
            "binarised": not torch.equal(states, inputs),
        }
        if is_enumerable(rbm):
            return how
        base, steps = self.models[0]["independent"].network.visible_bias, annealing_steps(rbm)
        with torch.no_grad(), seeded():
            gap = reverse_ais(rbm, states, base, steps=steps) + rbm.free_energy(states) + model.log_partition
        value = self.scores.table["model"]["log_likelihood"].value
        return how | {"steps": steps, "reverse_ais": value + float(gap.mean())}

    def details(self) -> dict[str, Any]:
        return {"likelihood": self.likelihood} if self.likelihood else {}


def assess_unsupervised(
    schema: Schema,
    rows: Rows,
    positions: np.ndarray,
    protocol: EvaluationProtocol,
    models: Sequence[Mapping[str, UnsupervisedModel]],
    metric: str,
    files: pd.Series | None,
) -> UnsupervisedAssessment:
    predicted = {}
    for who in models[0]:
        parts = [
            own[who].measure(rows[split.test]) for split, own in zip(protocol.splits, models, strict=True)
        ]
        frame = pd.concat(map(pd.DataFrame, parts))
        predicted[who] = frame.to_numpy()
    index = scored_index(protocol, positions, files)
    held_out = HeldOut(schema, index, np.empty((len(index), 0)), predicted, measures=list(frame))
    return UnsupervisedAssessment(protocol, held_out, metric, models, rows)
