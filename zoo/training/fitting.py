"""From sets of training rows to fitted models: preprocessing, new members, then each stage in turn."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.blocks import joined
from zoo.data.classes import rare_class_indices
from zoo.data.preprocessing import TargetTransform
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.models import MLP, RBFNetwork
from zoo.models.embedding import MOST_ROWS as EDGE_ROWS
from zoo.models.registry import model_spec
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.fitted_model import FittedModel, SupervisedModel
from zoo.predictor.reader import Reader
from zoo.predictor.supervised import SupervisedPredictor
from zoo.settings import Settings
from zoo.training.blending import blended, part_settings
from zoo.training.calibration import prior_correction, start_at_class_shares
from zoo.training.context import RunContext
from zoo.training.curve import Curve
from zoo.training.direct import without_each_row
from zoo.training.labels import labelled_rows
from zoo.training.left_out import LeftOut
from zoo.training.members import EnsembleSetup, refuse_oversize
from zoo.training.objective import learns_class_shares, output_meaning
from zoo.training.run_stages import run_stages
from zoo.training.transfer import inherit, keeps_head

ModelT = TypeVar("ModelT", bound=FittedModel)
Training = Callable[
    [Settings, Schema, Sequence[EnsembleSetup], Rows, RunContext], list[dict[str, list[Curve]]]
]


@dataclass
class Fit(Generic[ModelT]):
    """A model of one training set."""

    model: ModelT
    architecture: dict[str, Any]  # the registered name and every argument
    curves: dict[str, list[Curve]]  # by stage, one for each member
    left_out: LeftOut | None = None  # if they were asked for, and the training gives them
    warnings: list[str] = field(default_factory=list)  # for the user, if this is the model that is saved
    notes: list[str] = field(default_factory=list)  # likewise: what its training decided


def fit_models(
    settings: Settings,
    reader: Reader,
    rows: Rows,
    training_sets: Sequence[np.ndarray],
    context: RunContext,
    seeds: Sequence[int],
    source: ExamplePredictor | None = None,
    with_left_out: bool = False,
    training: Training | None = None,
) -> list[Fit[SupervisedModel]]:
    """Fit one model for each set of rows, on nothing else. All their members train together.

    Every set is fitted with the first of the `seeds`, then every set with the second, and so on. With a
    `source`, each model starts from that one's preprocessing and weights. `with_left_out` asks for the
    left-out predictions: each member's of its validation rows, or a closed form's leave-one-out ones.
    A `training` takes the place of `run_stages`, and bounds its own memory.
    """
    if fits := _leave_one_out_in_closed_form(settings, reader, rows, training_sets):
        return fits
    shape, n_outputs = reader.preprocessor(settings.model).shape, TargetTransform(reader.schema).width
    if not training:
        refuse_oversize(settings, shape, n_outputs, len(seeds) * len(training_sets))
    ensembles = [
        _set_up(settings, reader, rows, training_set, seed, source)
        for seed in seeds
        for training_set in training_sets
    ]
    end = 0.7 if settings.blend else 1
    curves = (training or run_stages)(settings, reader.schema, ensembles, rows, context.part(0, end))
    by_model = [(settings, ensembles)]
    for i, architecture in enumerate(settings.blend):
        share = (1 - end) / len(settings.blend)
        part = context.part(end + i * share, end + (i + 1) * share, name=f"blend_{i}")
        of_other = part_settings(settings, architecture)
        inherited = _adaptable(source, reader.schema, i)
        by_model.append((of_other, _fit_other(of_other, reader.schema, rows, ensembles, inherited, part)))

    fits = []
    for i, setup in enumerate(ensembles):
        if settings.blend:
            left_out = [_left_out_outputs(of_model, rows, setups[i]) for of_model, setups in by_model]
            model, outputs = blended([setups[i] for _, setups in by_model], left_out, rows)
        else:
            model = _finished(settings, rows, setup)
            outputs = _left_out_outputs(settings, rows, setup) if with_left_out else None
        fits.append(Fit(model, setup.architecture, curves[i], notes=setup.notes))
        if with_left_out and outputs is not None:
            fits[-1].left_out = LeftOut.joined([(setup.rows, model.from_outputs(outputs).numpy())])
    return fits


def _finished(settings: Settings, rows: Rows, setup: EnsembleSetup) -> SupervisedModel:
    """Make one model of an ensemble's trained networks."""
    model, stage = SupervisedModel(setup.inputs, setup.networks, setup.targets).eval(), settings.last_stage
    if stage.is_supervised and stage.balanced_sample:
        model.prior_correction = prior_correction(model, rows, setup.rows)
    return model


def _adaptable(source: ExamplePredictor | None, schema: Schema, position: int) -> nn.Module | None:
    """Return the source's model at that place in its blend, if it can be fine-tuned. Others start anew."""
    if not (isinstance(source, SupervisedPredictor) and keeps_head(source.schema, schema)):
        return None
    network = source.model.others[position].network
    return network if isinstance(network, RBFNetwork) else None


def _fit_other(
    settings: Settings,
    schema: Schema,
    rows: Rows,
    ensembles: Sequence[EnsembleSetup],
    inherited: nn.Module | None,
    context: RunContext,
) -> list[EnsembleSetup]:
    """Fit one of a blend's other models beside each ensemble, on its rows and with its preprocessing."""
    setups = []
    for main in ensembles:
        targets = TargetTransform(schema, **output_meaning(settings, bool(schema.labels)))
        targets.scaler = main.targets.scaler
        setup = EnsembleSetup(
            settings,
            main.inputs,
            targets,
            main.rows,
            main.seed,
            classes=main.classes,
            grouping=main.grouping,
            inherited=[deepcopy(inherited)] if inherited else (),
        )
        setups.append(setup)
        if not inherited:
            _start_from_data(settings, rows, setup)
    run_stages(settings, schema, setups, rows, context)
    return setups


@torch.no_grad()
def _left_out_outputs(settings: Settings, rows: Rows, setup: EnsembleSetup) -> Tensor | None:
    """Return outputs for the ensemble's rows by networks that left them out, with NaN where none did."""
    if setup.leave_one_out is not None or not validates(settings):
        return setup.leave_one_out
    sums, counts = torch.zeros(len(setup.rows), setup.targets.width).double(), torch.zeros(len(setup.rows), 1)
    for network, held in zip(setup.networks, setup.validating(settings.last_stage.validation), strict=True):
        member = SupervisedModel(setup.inputs, [network], setup.targets).eval()
        if len(held):
            batches = member.input_batches(rows[setup.rows[held]], cross_fitted=True)
            sums[held] += joined(map(network, batches), len(held))
            counts[held] += 1
    return sums / counts


def validates(settings: Settings) -> bool:
    """Say whether each member keeps some of its rows out of the last stage's training."""
    return bool(settings.last_stage.validation) and model_spec(settings.model).fit != "closed_form"


def _set_up(
    settings: Settings,
    reader: Reader,
    rows: Rows,
    training_set: np.ndarray,
    seed: int,
    source: ExamplePredictor | None,
) -> EnsembleSetup:
    """Fit the preprocessing on one training set, and build the networks that will train on it."""
    schema = reader.schema
    labelled = labelled_rows(settings, schema, rows, training_set)
    seen = training_set if settings.uses_unlabelled and schema.targets else labelled
    if source:
        inputs = source.model.inputs.for_schema(schema)
    else:
        inputs = reader.preprocessor(settings.model).fit(rows[seen], settings.data.scaling)
    if inputs.learns_from_targets:
        inputs.fit_targets(rows[labelled])
    targets = TargetTransform(schema, **output_meaning(settings, bool(schema.labels)))
    weights = rows.weights_at(labelled)
    targets.fit(rows.targets[labelled], settings.data.target_scaling, weights)
    if isinstance(source, SupervisedPredictor) and keeps_head(source.schema, schema):
        targets.load_state_dict(source.model.targets.state_dict())
    setup = EnsembleSetup(
        settings,
        inputs,
        targets,
        labelled,
        seed,
        classes=rows.targets[labelled, 0].long().numpy() if schema.labels else None,
        has_steps=reader.has_steps,
        grouping=rows.grouping[labelled],
        inherited=inherit(source, schema, targets.width) if source else (),
        unlabelled=np.setdiff1d(seen, labelled),
    )
    if not source:
        _start_from_data(settings, rows, setup)
    return setup


def _start_from_data(settings: Settings, rows: Rows, setup: EnsembleSetup) -> None:
    """Give new networks the edges of their ramps and, if a class is rare, the classes' shares."""
    first, weights = setup.networks[0], rows.weights_at(setup.rows)
    if isinstance(first, MLP) and first.embedding:
        sample = rows[setup.rows[:: 1 + len(setup.rows) // EDGE_ROWS]]
        first.fit_embedding(setup.inputs.cross_fitted(sample), setup.targets(sample.targets))
        for network in setup.networks[1:]:
            network.get_submodule("embedding").load_state_dict(first.embedding.state_dict())
    if setup.classes is None or not rare_class_indices(setup.classes, setup.targets.n_classes, weights):
        return
    for network in setup.networks if learns_class_shares(settings) else ():
        start_at_class_shares(network, setup.classes, setup.targets, weights)


def _leave_one_out_in_closed_form(
    settings: Settings, reader: Reader, rows: Rows, training_sets: Sequence[np.ndarray]
) -> list[Fit[SupervisedModel]] | None:
    """Derive each row's model from one fit on all the rows, if that gives exactly what refitting would."""
    is_leave_one_out = (
        settings.eval.folds == "loo" and rows.grouping.method == "random" and len(training_sets) >= len(rows)
    )
    is_reweighted = settings.data.train_size or any(stage.class_weight for stage in settings.stages.values())
    if (
        model_spec(settings.model).fit != "closed_form"
        or not is_leave_one_out
        or is_reweighted
        or settings.blend
    ):
        return None
    everything = [np.arange(len(rows))]
    (whole,) = fit_models(
        settings, reader, rows, everything, RunContext(), [settings.seed], with_left_out=True
    )
    if not (models := without_each_row(whole.model, rows)):
        return None
    return [*(Fit(model, whole.architecture, whole.curves) for model in models), whole][: len(training_sets)]
