"""Training a backbone: its head is solved on cached features, and its body fine-tuned only where that pays.

Starting from a solved head also keeps the first steps from spoiling the features (Kumar et al., 2022).
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from zoo._utils.limits import check_size
from zoo.data.blocks import joined
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import counted
from zoo.images.features import FeatureCache
from zoo.images.linear_probe import LinearProbe, apply_change, mistakes
from zoo.models import Backbone
from zoo.predictor.fitted_model import SupervisedModel
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.curve import Curve, Divergence
from zoo.training.members import EnsembleSetup
from zoo.training.run_stages import run_stages

TRIAL_SHARE = 0.2  # of the training images, that judge a trial
MOST_JUDGES = 1000
# To mend fewer mistakes than these could be luck: five heads in a row come once in 32 times.
FEWEST_TO_MEND = 5


def train_head_first(
    cache: FeatureCache,
    settings: Settings,
    schema: Schema,
    ensembles: Sequence[EnsembleSetup],
    rows: Rows,
    context: RunContext,
) -> list[dict[str, list[Curve]]]:
    """Train each ensemble's backbone in place, as `run_stages` does, and note what was done.

    Each is judged on its own training rows alone.
    """
    needed = np.concatenate([setup.rows for setup in ensembles])
    cache.compute(needed, context.part(0, 0.5, activity="Features"))
    curves, n_bodies = [], 0
    for i, setup in enumerate(ensembles):
        start, end = (0.5 + 0.5 * place / len(ensembles) for place in (i, i + 1))
        curves.append(_HeadFirst(cache, settings, setup).run(schema, context.part(start, end, name=i)))
        n_bodies += bool(curves[-1])
        n_weights = n_bodies * sum(map(torch.numel, cache.network.parameters()))
        check_size("weights", n_weights, "The run", "Use a smaller backbone, or fewer folds.")
    return curves


def is_clear_gain(before: Tensor, after: Tensor) -> bool:
    """Say whether the mistakes, flagged for each row, fell by more than a standard error (McNemar, 1947)."""
    mended, spoilt = int((before & ~after).sum()), int((after & ~before).sum())
    return mended - spoilt > (mended + spoilt) ** 0.5


class _HeadFirst:
    """The training of one backbone, whose body is the cache's until it is fine-tuned."""

    def __init__(self, cache: FeatureCache, settings: Settings, setup: EnsembleSetup) -> None:
        self.settings, self.setup, self.rows = settings, setup, cache.rows
        self.network = cast(Backbone, setup.networks[0])
        self.first_head, features = cast(nn.Linear, self.network.head), cache[setup.rows]
        self.probe = LinearProbe(features, torch.tensor(setup.classes), self.first_head(features).detach())
        self.penalty, self.left_out = self.probe.cross_validate(setup.grouping)

    def run(self, schema: Schema, context: RunContext) -> dict[str, list[Curve]]:
        setup, stage = self.setup, self.settings.last_stage
        is_known = ~self.left_out[:, 0].isnan()
        error_rate = mistakes(self.left_out, self.probe.classes)[is_known].double().mean().item()
        setup.notes.append(
            f"The head was fitted on the frozen features. In cross-validation within the training images, "
            f"it gets {1 - error_rate:.1%} right."
        )
        if all("body" in each.freeze for each in self.settings.stages.values()):
            return self._keep_head("The body is frozen, as asked.")
        if not stage.trial:
            setup.notes.append("Then the body was fine-tuned, as asked.")
            return self._fine_tune(self.settings, schema, context)
        share = stage.validation or min(TRIAL_SHARE, MOST_JUDGES / len(setup.rows))
        if error_rate * share * len(setup.rows) < FEWEST_TO_MEND:
            return self._keep_head(
                "The body stays as it was: too few images are wrong for a trial of fine-tuning to show a "
                f"gain. To fine-tune it anyway, set stages.{list(self.settings.stages)[-1]}.trial=false."
            )
        return self._try_fine_tuning(share, schema, context)

    def _try_fine_tuning(self, share: float, schema: Schema, context: RunContext) -> dict[str, list[Curve]]:
        """Fine-tune without a share of the rows. Keep the result if it clearly beats the head on those."""
        setup, body = self.setup, self.network.body
        (judges,) = setup.validating(share)
        probe = self.probe[judges]
        before = mistakes(probe.outputs(self._solve_without(judges)), probe.classes)
        stages = {name: replace(stage, validation=share) for name, stage in self.settings.stages.items()}
        try:
            curves = self._fine_tune(replace(self.settings, stages=stages), schema, context)
        except Divergence:
            self.network.body = body
            return self._keep_head("The body stays as it was: fine-tuning diverged. Try a lower rate.")
        model = SupervisedModel(setup.inputs, [self.network], setup.targets).eval()
        with torch.no_grad():
            rows = self.rows[setup.rows[judges]]
            outputs = joined(map(self.network, model.input_batches(rows)), len(rows))
        after = mistakes(outputs, probe.classes)
        result = (
            f"on {counted(len(judges), 'training image')} that were set aside, it made "
            f"{counted(int(after.sum()), 'mistake')}, and the head alone {int(before.sum())}"
        )
        if not is_clear_gain(before, after):
            self.network.body = body
            return self._keep_head(
                f"Fine-tuning the body was tried and dropped: {result}, which is no clear gain."
            )
        setup.notes.append(f"Fine-tuning the body was tried and kept: {result}.")
        setup.leave_one_out = torch.full_like(self.left_out, torch.nan)
        setup.leave_one_out[judges] = outputs
        return curves

    def _fine_tune(self, settings: Settings, schema: Schema, context: RunContext) -> dict[str, list[Curve]]:
        (validating,) = self.setup.validating(settings.last_stage.validation)
        self._set_head(without=validating)
        self.network.body = deepcopy(self.network.body)
        (curves,) = run_stages(
            settings, schema, [self.setup], self.rows, replace(context, activity="Fine-tuning")
        )
        return curves

    def _keep_head(self, note: str) -> dict[str, list[Curve]]:
        self._set_head(without=np.arange(0))
        self.setup.notes.append(note)
        if len(self.setup.unlabelled):
            self.setup.notes.append("So the images with no label were not used: only fine-tuning reads them.")
        self.setup.leave_one_out = self.left_out
        return {}

    def _set_head(self, without: np.ndarray) -> None:
        self.network.head = head = deepcopy(self.first_head)
        apply_change(head, self._solve_without(without))

    def _solve_without(self, positions: np.ndarray) -> Tensor:
        return self.probe[np.delete(np.arange(len(self.setup.rows)), positions)].solve(self.penalty)
