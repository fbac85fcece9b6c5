"""From sets of training rows to fitted models: preprocessing, new members, then each stage in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.data.coders import input_coder
from zoo.data.preprocessing import TargetCoder
from zoo.data.schema import UNSEEN, Rows, Schema
from zoo.data.splits import fewer_labels
from zoo.errors import ZooError, suggestion
from zoo.models import CascadeCorrelation
from zoo.models.registry import architecture_of
from zoo.predictor.fitted import FittedModel
from zoo.resolving import pretrains, with_tasks, with_units
from zoo.settings import Settings, Stage
from zoo.training.batches import Member
from zoo.training.direct import DirectRunner, is_direct, without_each_row
from zoo.training.growth import GrowthRunner
from zoo.training.objective import output_meaning
from zoo.training.resuming import Place
from zoo.training.stages import StageRunner
from zoo.training.stopping import Curve
from zoo.training.team import Team, refuse_oversize
from zoo.training.unsupervised import EnergyRunner, ReconstructionRunner
from zoo.transfer import inherit, keeps_head


@dataclass
class Fit:
    model: Any  # a `FittedModel` or a `SeriesModel`
    architecture: dict[str, Any]
    curves: dict[str, list[Curve]]  # by stage, one for each member


def fit_models(
    settings: Settings,
    schema: Schema,
    data: Rows,
    training_sets: Sequence[np.ndarray],
    report: Callable[[float], None] = lambda done: None,
    place: Place | None = None,
    seeds: Sequence[int] | None = None,
    source: Any = None,
) -> list[Fit]:
    """One model for each set of rows, fitted on nothing else. All their members train together.

    With `seeds`, every set is fitted with the first of them, then every set with the second, and so on.
    With a `source`, a saved model, each starts from its preprocessing and weights.
    """
    settings = with_units(with_tasks(settings), schema, data)
    if is_direct(architecture_of(settings.model)) and (
        fits := _closed_form_leave_one_out(settings, schema, data, training_sets)
    ):
        return fits
    n_teams = len(seeds or [0]) * len(training_sets)
    refuse_oversize(settings, input_coder(schema, settings.model).shape, TargetCoder(schema).width, n_teams)
    teams = [
        _team(settings, schema, data, rows, seed, source)
        for seed in seeds or [settings.seed]
        for rows in training_sets
    ]
    curves = train_teams(settings, schema, teams, data, report, place)
    return [
        Fit(FittedModel(team.inputs, team.networks, team.targets).eval(), team.architecture, own)
        for team, own in zip(teams, curves, strict=True)
    ]


def train_teams(
    settings: Settings,
    schema: Schema,
    teams: Sequence[Team],
    data: Rows,
    report: Callable[[float], None],
    place: Place | None,
) -> list[dict[str, list[Curve]]]:
    """Run each stage in turn on all the teams' networks. Gives each team's curves, by stage."""
    is_new = not settings.source
    runners = {
        name: _runner(stage, settings, is_new and not position)
        for position, (name, stage) in enumerate(settings.stages.items())
    }
    for runner in runners.values():
        runner.check(teams[0].networks[0], bool(schema.labels))
    curves: dict[str, list[Curve]] = {}

    def report_stage(done: float) -> None:
        report((len(curves) + done) / len(runners))

    with torch.random.fork_rng(devices=[]):
        for position, (name, runner) in enumerate(runners.items()):
            members: list[Member] = []
            for team in teams:
                weights = class_weights(runner.stage.class_weight, schema, team.classes)
                members += team.members(runner.stage, position, weights)
            curves[name] = runner.run(members, data, report_stage, place and place / name)
    size, by_fit = len(teams[0].networks), dict[str, list[Curve]]()
    for name, found in curves.items():  # a layerwise stage is one fit for each layer
        fits = [found[start : start + size * len(teams)] for start in range(0, len(found), size * len(teams))]
        by_fit |= {
            f"{name}, layer {i}" if len(fits) > 1 else name: own for i, own in enumerate(fits, start=1)
        }
    return [{name: own[i * size : (i + 1) * size] for name, own in by_fit.items()} for i in range(len(teams))]


def labelled_rows(settings: Settings, schema: Schema, data: Rows, rows: np.ndarray) -> np.ndarray:
    """Those of a training set whose targets may be learnt from."""
    rows = rows[~data.targets[rows].isnan().any(1).numpy()]
    classes = data.targets[rows, 0].numpy() if schema.labels else None
    return fewer_labels(rows, classes, settings.data.train_size, settings.eval.seed)


def _team(settings: Settings, schema: Schema, data: Rows, rows: np.ndarray, seed: int, source: Any) -> Team:
    labelled = labelled_rows(settings, schema, data, rows)
    seen = rows if pretrains(settings) and schema.targets else labelled
    inputs = (
        source.model.inputs
        if source
        else input_coder(schema, settings.model).fit(data[seen], settings.data.scaling)
    )
    supervised = [stage for stage in settings.stages.values() if stage.task == "supervised"]
    meaning = (
        output_meaning(supervised, architecture_of(settings.model), bool(schema.labels)) if supervised else {}
    )
    targets = TargetCoder(schema, **meaning).fit(data.targets[labelled], settings.data.target_scaling)
    if source and schema.targets and keeps_head(source.schema, schema):
        targets.load_state_dict(source.model.targets.state_dict())
    order = schema.order
    return Team(
        settings,
        inputs,
        targets,
        labelled,
        seed,
        classes=data.targets[labelled, 0].long().numpy() if schema.labels else None,
        has_steps=bool(order),
        in_order=order is not None and not order.is_whole,  # neighbours' windows overlap
        inherited=inherit(source, schema, targets.width) if source else (),
        unlabelled=np.setdiff1d(seen, labelled),
    )


def _runner(stage: Stage, settings: Settings, is_first: bool) -> StageRunner | DirectRunner:
    if stage.task != "supervised":
        return (EnergyRunner if stage.task == "energy" else ReconstructionRunner)(
            stage, settings.trainer, is_first
        )
    architecture = architecture_of(settings.model)
    if is_direct(architecture):
        return DirectRunner(stage, architecture)
    return (GrowthRunner if architecture is CascadeCorrelation else StageRunner)(stage, settings.trainer)


def _closed_form_leave_one_out(
    settings: Settings, schema: Schema, data: Rows, training_sets: Sequence[np.ndarray]
) -> list[Fit] | None:
    if settings.eval.folds != "loo" or len(training_sets) < len(data):
        return None
    if settings.data.train_size or any(stage.class_weight for stage in settings.stages.values()):
        return None
    (whole,) = fit_models(settings, schema, data, [np.arange(len(data))])
    models = without_each_row(whole.model, data)
    return (
        [*(replace(whole, model=model) for model in models), whole][: len(training_sets)] if models else None
    )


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
