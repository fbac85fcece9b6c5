"""From sets of training rows to fitted models: preprocessing, new members, then each stage in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.data.coders import input_coder
from zoo.data.preprocessing import TargetCoder
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.fitted.model import FittedModel
from zoo.models import CascadeCorrelation
from zoo.models.registry import architecture_of, is_direct
from zoo.seeding import seeded
from zoo.settings import Settings, Stage
from zoo.training.batches import Member
from zoo.training.direct import DirectRunner, without_each_row
from zoo.training.growth import GrowthRunner
from zoo.training.labels import class_weights, labelled_rows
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

    The settings are resolved ones. With `seeds`, every set is fitted with the first of them, then every set
    with the second, and so on. With a `source`, each starts from that model's preprocessing and weights.
    """
    if is_direct(settings.model) and (fits := _closed_form_loo(settings, schema, data, training_sets)):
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

    with seeded():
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


def _team(settings: Settings, schema: Schema, data: Rows, rows: np.ndarray, seed: int, source: Any) -> Team:
    labelled = labelled_rows(settings, schema, data, rows)
    seen = rows if settings.pretrains and schema.targets else labelled
    if source:
        inputs = source.model.inputs
    else:
        inputs = input_coder(schema, settings.model).fit(data[seen], settings.data.scaling)
    meaning = output_meaning(settings, bool(schema.labels))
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
    if not stage.is_supervised:
        runner = EnergyRunner if stage.task == "energy" else ReconstructionRunner
        return runner(stage, settings.trainer, is_first)
    architecture = architecture_of(settings.model)
    if is_direct(settings.model):
        return DirectRunner(stage, architecture)
    return (GrowthRunner if architecture is CascadeCorrelation else StageRunner)(stage, settings.trainer)


def _closed_form_loo(
    settings: Settings, schema: Schema, data: Rows, training_sets: Sequence[np.ndarray]
) -> list[Fit] | None:
    if settings.eval.folds != "loo" or len(training_sets) < len(data):
        return None
    if settings.data.train_size or any(stage.class_weight for stage in settings.stages.values()):
        return None
    (whole,) = fit_models(settings, schema, data, [np.arange(len(data))])
    if not (models := without_each_row(whole.model, data)):
        return None
    return [*(replace(whole, model=model) for model in models), whole][: len(training_sets)]
