"""From sets of training rows to fitted models: preprocessing, new members, then each stage in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.data.preprocessing import InputCoder, TargetCoder
from zoo.data.schema import UNSEEN, Rows, Schema
from zoo.data.splits import shuffled, take_share
from zoo.errors import ZooError, suggestion
from zoo.models.registry import build, complete
from zoo.predictor.fitted import FittedModel
from zoo.settings import Settings, Stage
from zoo.training.batches import Member
from zoo.training.stages import StageRunner
from zoo.training.stopping import Curve


@dataclass
class Fit:
    model: FittedModel
    architecture: dict[str, Any]
    curves: dict[str, list[Curve]]  # by stage, one for each member


def fit_models(
    settings: Settings,
    schema: Schema,
    data: Rows,
    training_sets: Sequence[np.ndarray],
    report: Callable[[float], None] = lambda done: None,
    checkpoints: Path | None = None,
) -> list[Fit]:
    """One model for each set of rows, fitted on nothing else. All their members train together."""
    runners = {name: StageRunner(stage, settings.trainer) for name, stage in settings.stages.items()}
    curves: dict[str, list[Curve]] = {}

    def report_stage(done: float) -> None:
        report((len(curves) + done) / len(runners))

    with torch.random.fork_rng(devices=[]):
        teams = [_Team(settings, schema, data, rows) for rows in training_sets]
        torch.manual_seed(settings.seed)  # for dropout
        for position, (name, runner) in enumerate(runners.items()):
            members = [member for team in teams for member in team.members(runner.stage, position)]
            curves[name] = runner.run(
                members, data, report_stage, checkpoints and checkpoints / f"{name}.ckpt"
            )
    size = settings.members
    return [
        Fit(
            team.model(),
            team.architecture,
            {name: c[i * size : (i + 1) * size] for name, c in curves.items()},
        )
        for i, team in enumerate(teams)
    ]


class _Team:
    """The networks that will be averaged into one model, and the preprocessing that they share."""

    def __init__(self, settings: Settings, schema: Schema, data: Rows, rows: np.ndarray) -> None:
        self.schema, self.rows, own = schema, rows, data[rows]
        self.inputs = InputCoder(schema).fit(own, settings.data.scaling)
        self.targets = TargetCoder(schema).fit(own, settings.data.target_scaling)
        self.classes = own.targets[:, 0].long().numpy() if schema.labels else None
        self.architecture = complete(settings.model, self.inputs.width, self.targets.width)

        # Seeded by its own rows, a model does not depend on which others are fitted beside it.
        rng = np.random.default_rng([settings.seed, len(rows), int(rows.sum())])
        self.order = shuffled(len(rows), self.classes, rng)
        self.seeds = rng.integers(2**62, size=settings.members).tolist()
        self.networks = []
        for seed in self.seeds:
            torch.manual_seed(seed)
            self.networks.append(build(self.architecture))

    def members(self, stage: Stage, position: int) -> list[Member]:
        weights = class_weights(stage.class_weight, self.schema, self.classes)
        members = []
        for turn, (network, seed) in enumerate(zip(self.networks, self.seeds, strict=True)):
            train, validation = self.rows, self.rows[:0]
            if stage.validation:
                train, validation = (
                    self.rows[part] for part in take_share(self.order, stage.validation, turn)
                )
            members.append(
                Member(network, self.inputs, self.targets, train, validation, weights, seed + position)
            )
        return members

    def model(self) -> FittedModel:
        return FittedModel(self.inputs, self.networks, self.targets).eval()


def class_weights(setting: Any, schema: Schema, classes: np.ndarray | None) -> Tensor | None:
    """A weight for each class, scaled so that the rows' weights average 1."""
    if setting is None:
        return None
    if classes is None:
        raise ZooError("class_weight needs classes, but the target is a number. Check data.task.")
    counts = np.bincount(classes, minlength=len(schema.labels))
    if setting == "balanced":
        weights = 1 / np.maximum(counts, 1)
    elif isinstance(setting, dict):
        weights = np.ones(len(counts))
        for (label, weight), code in zip(
            setting.items(), schema.targets[0].codes([*map(str, setting)]), strict=True
        ):
            if code == UNSEEN:
                hint = suggestion(label, map(str, schema.labels))
                raise ZooError(f"class_weight: there is no class {label!r}. {hint}")
            if not isinstance(weight, int | float) or not 0 < weight < np.inf:
                raise ZooError(f"class_weight: the weight of {label!r} must be positive; got {weight!r}.")
            weights[code] = weight
    else:
        raise ZooError(
            f"class_weight is balanced, or a weight for each label such as {{yes:3}}; got {setting!r}."
        )
    return torch.from_numpy(weights / weights[classes].mean())
