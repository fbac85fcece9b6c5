"""The other models of a blend: their settings, and how they join the main model's ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from zoo.data.rows import Rows
from zoo.errors import ZooError
from zoo.losses import CrossEntropy, Poisson, SquaredError
from zoo.models import MLP, Blend, RBFNetwork
from zoo.models.registry import class_of, model_spec, registered_name
from zoo.predictor.fitted_model import BlendPart, SupervisedModel
from zoo.resolving import with_tasks
from zoo.settings import Settings
from zoo.tasks.stage_loss import make_loss
from zoo.training.members import EnsembleSetup

FEWEST_ROWS, MOST_ROWS = 10, 20_000  # that are left out, to calibrate on
SMALL_TABLE = 750  # training rows


def why_unblended(settings: Settings, is_classes: bool) -> str | None:
    """Say why the main model must stand alone, if its training has another aim than the others' would."""
    stage = settings.last_stage
    if stage.balanced_sample:
        return "it trains on balanced samples"
    loss = make_loss(stage, class_of(settings.model), is_classes)
    if isinstance(loss, CrossEntropy if is_classes else SquaredError | Poisson):
        return None
    return f"it has the loss {stage.loss}" if stage.loss else "it gives no logits"


def share_of_steps(settings: Settings, n_rows: int) -> float:
    """Return the share of the usual steps that the main model takes, on so many training rows.

    On few rows, new MLPs need only half: what more steps would add, an RBF network beside them gives.
    """
    is_beside_rbf = class_of(settings.model) is MLP and RBFNetwork in map(class_of, settings.blend)
    return 0.5 if is_beside_rbf and n_rows < SMALL_TABLE and not settings.source else 1.0


def part_settings(settings: Settings, architecture: Mapping[str, Any]) -> Settings:
    """Return the settings of one of the others: a single network, trained as it would be on its own."""
    from zoo._utils.config_layers import defaults_for  # here, since evaluating needs no Hydra

    spec = model_spec(architecture)
    if spec.input == "image" or spec.pretraining or not registered_name(class_of(architecture)):
        raise ZooError(f"blend takes models such as rbf, linear, knn or mlp; not {architecture['name']}.")
    defaults = defaults_for(settings.data.kind, architecture).get("model", {})
    alone = Settings(
        seed=settings.seed,
        members=1,
        data=settings.data,
        eval=settings.eval,
        model=defaults | dict(architecture),
    )
    stages = {name: replace(stage, label_smoothing=0.0) for name, stage in alone.stages.items()}
    return with_tasks(replace(alone, stages=stages, trainer=settings.trainer))


def blended(
    setups: Sequence[EnsembleSetup], left_out: Sequence[Tensor | None], data: Rows
) -> tuple[SupervisedModel, Tensor | None]:
    """Return the blend of one training set's trained models, and its left-out outputs if they all have any.

    Args:
        setups: The main model's, and then each of the others'.
        left_out: The outputs of each for the training rows, with NaN where it has not left a row out.
        data: All the rows.
    """
    main, *others = setups
    parts = [BlendPart(other.networks[0], other.architecture, other.targets.signed) for other in others]
    model = SupervisedModel(main.inputs, main.networks, main.targets, parts).eval()
    outputs = [part.to(model.dtype) for part in left_out if part is not None]
    if len(outputs) < len(setups):
        return model, None
    blend = model.network
    assert isinstance(blend, Blend)
    known = torch.cat(outputs, 1).isfinite().all(1).nonzero()[:, 0]
    if len(known) >= FEWEST_ROWS:
        known = known[:: 1 + len(known) // MOST_ROWS]
        rows = data[main.rows[known.numpy()]]
        y, weights = main.targets(rows.targets).to(model.dtype), rows.relative_weights
        weights = y.new_ones(len(y)) if weights is None else weights.to(y)
        blend.calibrate([part[known] for part in outputs], y, weights)
    with torch.no_grad():
        return model, blend.mix(outputs)
