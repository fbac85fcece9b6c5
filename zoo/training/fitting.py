"""From sets of training rows to fitted models: preprocessing, new members, then each stage in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.preprocessing import InputCoder, TargetCoder
from zoo.data.schema import UNSEEN, Rows, Schema
from zoo.data.splits import shuffled, take_share
from zoo.errors import ZooError, suggestion
from zoo.models import CascadeCorrelation
from zoo.models.registry import architecture_of, build, complete
from zoo.predictor.fitted import FittedModel
from zoo.settings import Settings, Stage
from zoo.training.batches import Member
from zoo.training.direct import DirectRunner, is_direct, without_each_row
from zoo.training.growth import GrowthRunner
from zoo.training.objective import output_meaning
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
    seeds: Sequence[int] | None = None,
) -> list[Fit]:
    """One model for each set of rows, fitted on nothing else. All their members train together.

    With `seeds`, every set is fitted with the first of them, then every set with the second, and so on.
    """
    architecture = architecture_of(settings.model)
    if is_direct(architecture):
        settings = replace(settings, members=1)  # they would all be the same
        if fits := _closed_form_leave_one_out(settings, schema, data, training_sets):
            return fits
    runners = {name: _runner(stage, architecture, settings) for name, stage in settings.stages.items()}
    curves: dict[str, list[Curve]] = {}

    def report_stage(done: float) -> None:
        report((len(curves) + done) / len(runners))

    with torch.random.fork_rng(devices=[]):
        teams = [
            _Team(settings, schema, data, rows, seed)
            for seed in seeds or [settings.seed]
            for rows in training_sets
        ]
        for runner in runners.values():
            runner.check(teams[0].networks[0], bool(schema.labels))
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
            {name: c[i * size : (i + 1) * size] for name, c in curves.items() if c},
        )
        for i, team in enumerate(teams)
    ]


def _runner(stage: Stage, architecture: type[nn.Module], settings: Settings) -> StageRunner | DirectRunner:
    if is_direct(architecture):
        return DirectRunner(stage, architecture)
    return (GrowthRunner if architecture is CascadeCorrelation else StageRunner)(stage, settings.trainer)


def _closed_form_leave_one_out(
    settings: Settings, schema: Schema, data: Rows, training_sets: Sequence[np.ndarray]
) -> list[Fit] | None:
    if settings.eval.folds != "loo" or len(training_sets) < len(data):
        return None
    if any(stage.class_weight for stage in settings.stages.values()):
        return None
    (whole,) = fit_models(settings, schema, data, [np.arange(len(data))])
    models = without_each_row(whole.model, data)
    return (
        [*(replace(whole, model=model) for model in models), whole][: len(training_sets)] if models else None
    )


class _Team:
    """The networks that will be averaged into one model, and the preprocessing that they share."""

    def __init__(self, settings: Settings, schema: Schema, data: Rows, rows: np.ndarray, seed: int) -> None:
        self.schema, self.rows, own = schema, rows, data[rows]
        self.inputs = InputCoder(schema).fit(own, settings.data.scaling)
        meaning = output_meaning(
            settings.stages.values(), architecture_of(settings.model), bool(schema.labels)
        )
        self.targets = TargetCoder(schema, **meaning).fit(own, settings.data.target_scaling)
        self.classes = own.targets[:, 0].long().numpy() if schema.labels else None
        self.architecture = complete(settings.model, self.inputs.width, self.targets.width)

        # Seeded by its own rows, a model does not depend on which others are fitted beside it.
        rng = np.random.default_rng([seed, len(rows), int(rows.sum())])
        self.order = shuffled(len(rows), self.classes, rng)
        self.seeds = rng.integers(2**62, size=settings.members).tolist()
        self.networks = []
        for member_seed in self.seeds:
            torch.manual_seed(member_seed)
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
