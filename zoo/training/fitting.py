"""From sets of training rows to fitted models: preprocessing, new members, then each stage in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.data.coders import input_coder
from zoo.data.preprocessing import TargetTransform
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.models.registry import model_spec
from zoo.predictor.fitted_model import FittedModel
from zoo.settings import Settings
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.direct import without_each_row
from zoo.training.labels import labelled_rows
from zoo.training.members import EnsembleSetup, refuse_oversize
from zoo.training.objective import output_meaning
from zoo.training.run_stages import run_stages
from zoo.training.transfer import inherit, keeps_head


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
    context: RunContext = RunContext(),
    seeds: Sequence[int] | None = None,
    source: Any = None,
) -> list[Fit]:
    """One model for each set of rows, fitted on nothing else. All their members train together.

    The settings are resolved ones. With `seeds`, every set is fitted with the first of them, then every set
    with the second, and so on. With a `source`, each starts from that model's preprocessing and weights.
    """
    if model_spec(settings.model).fit == "closed_form" and (
        fits := _closed_form_loo(settings, schema, data, training_sets)
    ):
        return fits
    n_ensembles = len(seeds or [0]) * len(training_sets)
    refuse_oversize(
        settings, input_coder(schema, settings.model).shape, TargetTransform(schema).width, n_ensembles
    )
    ensembles = [
        _ensemble(settings, schema, data, rows, seed, source)
        for seed in seeds or [settings.seed]
        for rows in training_sets
    ]
    curves = run_stages(settings, schema, ensembles, data, context)
    return [
        Fit(
            FittedModel(ensemble.inputs, ensemble.networks, ensemble.targets).eval(),
            ensemble.architecture,
            own,
        )
        for ensemble, own in zip(ensembles, curves, strict=True)
    ]


def _ensemble(
    settings: Settings, schema: Schema, data: Rows, rows: np.ndarray, seed: int, source: Any
) -> EnsembleSetup:
    labelled = labelled_rows(settings, schema, data, rows)
    seen = rows if settings.pretrains and schema.targets else labelled
    if source:
        inputs = source.model.inputs
    else:
        inputs = input_coder(schema, settings.model).fit(data[seen], settings.data.scaling)
    meaning = output_meaning(settings, bool(schema.labels))
    targets = TargetTransform(schema, **meaning).fit(data.targets[labelled], settings.data.target_scaling)
    if source and schema.targets and keeps_head(source.schema, schema):
        targets.load_state_dict(source.model.targets.state_dict())
    order = schema.order
    return EnsembleSetup(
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
