"""Fine-tuning: what a run takes over from a saved model, its source."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.column import UNSEEN
from zoo.data.copies import is_varied
from zoo.data.dataset import ExampleDataset
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError, counted
from zoo.io.cells import find_column
from zoo.models import DBN, RBM, Backbone, ConvNet, Network
from zoo.models.readout import Readout
from zoo.models.registry import chosen_by_user, class_of, model_spec
from zoo.predictor.base import Predictor
from zoo.predictor.examples import ExamplePredictor
from zoo.predictor.supervised import SupervisedPredictor
from zoo.settings import Data, Settings, Stage

# These keys under `data` shape the preprocessing, and that is the source's.
FIXED = ["features", "drop", "categorical", "ordered", "text", "image_size", "colour", "crop"]
FIXED += ["window", "lags", "season", "decompose", "auto_log"]


def is_backbone(architecture: dict[str, Any]) -> bool:
    return class_of(architecture) is Backbone


def adopted(settings: Settings, source: Predictor) -> Settings:
    """Return the settings with the source's architecture, and its columns and loss where they name none."""
    spec = model_spec(source.architecture)
    if spec.fit == "closed_form":
        name = source.architecture["name"]
        raise ZooError(f"A {name} model is solved for, so it has nothing to fine-tune. Use zoo train.")
    if not spec.has_code:
        raise ZooError("A restorer cannot be fine-tuned. Train a new one with zoo train recipe=restore.")
    if settings.data.kind != source.kind:
        raise ZooError(
            f"{settings.source} is a model of recipe={source.kind}, not of recipe={settings.data.kind}."
        )
    # Simulated series leave no columns or preprocessing to keep.
    data = settings.data if source.saved_kind == "simulated" else _adopted_data(settings.data, source)
    model = chosen_by_user(source.architecture)
    if not spec.supervised and (data.target or source.schema.image):
        # Under a head, an RBM is a belief network of one layer.
        units = {key: model[key] for key in ("visible", "hidden")}
        model = {"name": "dbn", "hidden_sizes": [model["n_hidden"]], **units}
    stages = {name: _adopted_stage(stage, source, data) for name, stage in settings.stages.items()}
    if is_backbone(model):
        _refuse_changes_to_backbone(settings, model)
    is_new_history = spec.input == "history" and model_spec(settings.model).input != "history"
    # These two bring a training that suits no other model, and no other's suits them.
    pair = {class_of(model), class_of(settings.model)}
    if is_new_history or (len(pair) == 2 and pair & {Backbone, ConvNet}):
        stages = {name: _restaged(stage, settings, model) for name, stage in stages.items()}
    blend = [chosen_by_user(other.architecture) for other in source.model.others]
    return replace(
        settings, data=data, model=model, blend=blend, members=len(source.model.networks), stages=stages
    )


def _refuse_changes_to_backbone(settings: Settings, model: dict[str, Any]) -> None:
    """Refuse the keys that the source would overrule, which recipe=photos would otherwise ignore."""
    given = settings.model if is_backbone(settings.model) else {}
    changed = [f"model.{key}" for key, value in given.items() if key != "name" and value != model.get(key)]
    changed += ["members"] * (settings.members not in (None, 1))
    changed += ["data.scaling"] * (settings.data.scaling not in ("auto", "standard"))
    if changed:
        raise ZooError(
            "A backbone is one network with its own scaling, and is chosen by its weights, as in "
            f"source=timm/resnet18.a1_in1k. Leave out {changed[0]}."
        )


def _adopted_data(data: Data, source: Predictor) -> Data:
    columns = [column.name for column in [*source.schema.inputs, *source.schema.targets]]
    free = ["image_size", "crop"] if source.saved_kind == "backbone" else []  # published ones suit many sizes
    changed = [key for key in FIXED if key not in free and getattr(data, key) != getattr(Data(), key)]
    changed += ["log" for name in data.log if find_column(name, columns)]
    if changed:
        raise ZooError(f"Fine-tuning keeps the source model's preprocessing. Leave out data.{changed[0]}.")
    keys = {key: getattr(data, key) or value for key, value in source.data_settings().items()}
    missing_values = list(dict.fromkeys([*source.reader.missing_values, *data.missing_values]))
    return replace(data, missing_values=missing_values, **keys)


def _adopted_stage(stage: Stage, source: Predictor, data: Data) -> Stage:
    """The outputs must go on meaning what they did, so the loss and the temperature carry over."""
    if not isinstance(source, SupervisedPredictor):
        return stage
    targets = source.model.targets
    if not source.schema.labels:
        names = [data.target] if isinstance(data.target, str) else [*map(str, data.target or [])]
        if not all(find_column(target.name, names) for target in source.schema.targets):
            return stage
        if stage.loss and (stage.loss.lower() == "poisson") != targets.log_rates:
            raise ZooError(
                "Fine-tuning cannot change to or from the poisson loss. Leave out the stage's loss."
            )
        return replace(stage, loss="poisson") if targets.log_rates else stage
    if stage.temperature not in (1, targets.temperature):
        raise ZooError("Fine-tuning keeps the source model's temperature. Leave it out.")
    loss = stage.loss or ("squared_error" if targets.signed else None)
    return replace(stage, loss=loss, temperature=targets.temperature)


def _restaged(stage: Stage, settings: Settings, model: dict[str, Any]) -> Stage:
    """Swap the defaults that the settings' own model brought for those of the source's."""
    brought, suited = (
        Settings(data=settings.data, model={"name": x["name"]}).last_stage for x in (settings.model, model)
    )
    changed = {key: value for key, value in vars(stage).items() if value != getattr(brought, key)}
    return replace(suited, **changed)


def from_scratch(settings: Settings) -> Settings | None:
    """Return the same network and training without its source or pretraining, or None if it has neither."""
    if model_spec(settings.model).input == "history" or is_backbone(settings.model):
        return None  # from a random start, so short a training teaches it nothing
    kept = {
        name: replace(stage, freeze=[], body_rate=1.0, anchored=False)
        for name, stage in settings.stages.items()
        if not stage.layerwise and stage.is_supervised == settings.last_stage.is_supervised
    }
    has_head_start = settings.source or len(kept) < len(settings.stages)
    return replace(settings, source=None, stages=kept) if kept and has_head_start else None


def leave_unscored(dataset: ExampleDataset, source: Predictor | None, rows: Rows | None = None) -> None:
    """Take the rows that the source was trained on out of the test sets: scoring them would flatter it.

    The `rows` are the data set's as the source reads them, if that is otherwise.
    """
    if not isinstance(source, ExamplePredictor):
        return
    noun, rows = dataset.schema.example, dataset.schema.by_label(dataset.rows if rows is None else rows)
    if not source.schema.targets:
        rows = rows.without_targets()
    is_seen = np.isin(rows.fingerprints(), source.fingerprints)
    seen = {row for split in dataset.protocol.splits for row in split.test[is_seen[split.test]]}
    if not (seen and is_varied(rows)):
        return
    if dataset.schema.targets and not source.schema.targets:
        dataset.warnings.append(
            f"The source model learnt from {len(seen):,} of the scored {noun}s, but not their labels. "
            f"On new {noun}s the scores may be a little worse."
        )
        return
    splits = [replace(split, test=split.test[~is_seen[split.test]]) for split in dataset.protocol.splits]
    dataset.protocol.splits = [split for split in splits if len(split.test)]
    if not dataset.protocol.splits:
        raise ZooError(
            f"The source model was trained on every {noun} that would be scored. Bring new {noun}s, or "
            "set eval.folds=0 to train without scoring."
        )
    dataset.notes.append(f"Not scored: {counted(len(seen), noun)} that the source model was trained on.")


def keeps_head(old: Schema, new: Schema) -> bool:
    """Say whether the outputs still mean what they did."""
    return new.has_targets_of(old)


@torch.no_grad()
def inherit(source: Predictor, schema: Schema, n_outputs: int) -> list[nn.Module]:
    """Return copies of the source's networks. Under a new head, a class that both know keeps its weights."""
    # A backbone's large body is shared, until a fold that fine-tunes it takes a copy.
    shared = {
        id(network.body): network.body for network in source.model.networks if isinstance(network, Backbone)
    }
    networks = [deepcopy(network, dict(shared)) for network in source.model.networks]
    if keeps_head(source.schema, schema):
        return networks
    networks = [DBN.of(network) if isinstance(network, RBM) else network for network in networks]
    old_indices = _old_class_indices(source.schema, schema)
    for member in networks:
        network = member.network if isinstance(member, Readout) else member
        if not isinstance(network, Network):
            raise ZooError(
                f"A new target needs a new head, so {type(network).__name__} must be a zoo.models.Network."
            )
        old_heads = nn.ModuleDict(network.heads()).state_dict()
        network.replace_head(n_outputs)
        if (old_indices != UNSEEN).any():
            for key, weights in old_heads.items():
                network.get_parameter(key).copy_(_for_classes(weights, old_indices))
    return networks


def _old_class_indices(old: Schema, new: Schema) -> Tensor:
    """Return the source's index for each of the new classes; none if the target is another column."""
    is_same_column = old.labels and new.labels and old.targets[0].name == new.targets[0].name
    indices = old.targets[0].level_indices([*map(str, new.labels)]) if is_same_column else []
    return torch.tensor(indices, dtype=torch.long)


def _for_classes(weights: Tensor, old_indices: Tensor) -> Tensor:
    """Pick a head's rows for the classes with these old indices. Two classes share one, their difference."""
    by_class = torch.cat([-weights, weights]) / 2 if len(weights) == 1 else weights
    rows = by_class[old_indices]
    rows[old_indices == UNSEEN] = by_class.mean(0)
    return rows[1:] - rows[:1] if len(rows) == 2 else rows
