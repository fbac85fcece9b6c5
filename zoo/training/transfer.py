"""Fine-tuning: what a run takes over from a saved model, its source."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.data.checks import is_varied
from zoo.data.dataset import Dataset
from zoo.data.schema import UNSEEN, Schema
from zoo.errors import ZooError, counted
from zoo.io.cells import find_column
from zoo.models import DBN, RBM, Network
from zoo.models.readout import Readout
from zoo.models.registry import FROM_DATA, model_spec
from zoo.predictor.base import Predictor
from zoo.settings import Data, Settings

# These keys shape the preprocessing, and that is the source's.
FIXED = ["features", "drop", "categorical", "ordered", "image_size", "colour", "ink"]
FIXED += ["window", "lags", "season", "decompose", "auto_log"]


def adopted(settings: Settings, source: Any) -> Settings:
    """With the source's architecture, and its columns and loss where the settings name none."""
    data, schema, name = settings.data, source.schema, source.architecture["name"]
    if model_spec(source.architecture).fit == "closed_form":
        raise ZooError(f"A {name} model is solved for, so it has nothing to fine-tune. Use zoo train.")
    if data.kind != source.kind:
        raise ZooError(f"{settings.source} is a model of recipe={source.kind}, not of recipe={data.kind}.")
    changed = [key for key in FIXED if getattr(data, key) != getattr(Data(), key)]
    names = [column.name for column in [*schema.inputs, *schema.targets]]
    if changed := changed + ["log" for name in data.log if find_column(name, names)]:
        raise ZooError(f"Fine-tuning keeps the source model's preprocessing. Leave out data.{changed[0]}.")
    if not schema.image:
        order = getattr(source, "layout", schema.order)
        data = replace(
            data,
            target=data.target or [target.name for target in schema.targets],
            time=data.time or (order and order.time),
            id=data.id or (order and order.id),
            missing_values=list(dict.fromkeys([*source.missing_values, *data.missing_values])),
        )
    stages = settings.stages
    if (outputs := getattr(source.model, "targets", None)) and outputs.n_classes:
        if any(stage.temperature not in (1, outputs.temperature) for stage in stages.values()):
            raise ZooError("Fine-tuning keeps the source model's temperature. Leave it out.")
        loss = "squared_error" if outputs.signed else None
        stages = {
            name: replace(stage, loss=stage.loss or loss, temperature=outputs.temperature)
            for name, stage in stages.items()
        }
    model = {key: value for key, value in source.architecture.items() if key not in FROM_DATA}
    settings = replace(settings, data=data, model=model, members=len(source.model.networks), stages=stages)
    if name == "rbm" and (data.target or schema.image):  # under a head, it is a belief network of one layer
        units = {key: model[key] for key in ("visible", "hidden")}
        settings.model = {"name": "dbn", "hidden_sizes": [model["n_hidden"]], **units}
    return settings


def from_scratch(settings: Settings) -> Settings | None:
    """The same network and training without its head start, a source or pretraining; None if it has none."""
    stages = settings.stages
    kept = {
        name: replace(stage, freeze=[], body_rate=1.0, anchored=False)
        for name, stage in stages.items()
        if not stage.layerwise and stage.task == settings.last_stage.task
    }
    has_head_start = settings.source or len(kept) < len(stages)
    return replace(settings, source=None, stages=kept) if kept and has_head_start else None


def with_source(dataset: Dataset, source: Any) -> Dataset:
    """Rows that the source was trained on may train again, but scoring them would flatter it."""
    if source is None:
        return dataset
    dataset.source, noun = source, dataset.schema.example
    is_unlabelled, rows = not source.schema.targets, dataset.schema.by_label(dataset.rows)
    rows = replace(rows, targets=rows.targets[:, :0]) if is_unlabelled else rows
    is_seen = np.isin(rows.fingerprints(), source.fingerprints)
    seen = {row for split in dataset.protocol.splits for row in split.test[is_seen[split.test]]}
    if not (seen and is_varied(rows)):
        return dataset
    if is_unlabelled and dataset.schema.targets:
        dataset.warnings.append(
            f"The source model learnt from {len(seen):,} of the scored {noun}s, but not their labels. "
            f"On new {noun}s the scores may be a little worse."
        )
        return dataset
    splits = [replace(split, test=split.test[~is_seen[split.test]]) for split in dataset.protocol.splits]
    dataset.protocol.splits = [split for split in splits if len(split.test)]
    if not dataset.protocol.splits:
        raise ZooError(
            f"The source model was trained on every {noun} that would be scored. Bring new {noun}s, or "
            "set eval.folds=0 to train without scoring."
        )
    dataset.notes.append(f"Not scored: {counted(len(seen), noun)} that the source model was trained on.")
    return dataset


def keeps_head(old: Schema, new: Schema) -> bool:
    """Whether the outputs still mean what they did."""
    return [(own.name, own.levels) for own in old.targets] == [(own.name, own.levels) for own in new.targets]


@torch.no_grad()
def inherit(source: Predictor, schema: Schema, n_outputs: int) -> list[nn.Module]:
    """Copies of the source's networks. Under a new head, a class that both know keeps its weights."""
    networks = [deepcopy(network) for network in source.model.networks]
    if keeps_head(source.schema, schema):
        return networks
    networks = [DBN.of(network) if isinstance(network, RBM) else network for network in networks]
    codes = _old_codes(source.schema, schema)
    for network in networks:
        own: Any = network.network if isinstance(network, Readout) else network
        if not isinstance(own, Network):
            raise ZooError(
                f"A new target needs a new head, so {type(own).__name__} must be a zoo.models.Network."
            )
        heads = nn.ModuleDict(own.heads()).state_dict()
        own.replace_head(n_outputs)
        if (codes != UNSEEN).any():
            for key, weights in heads.items():
                own.get_parameter(key).copy_(_for_classes(weights, codes))
    return networks


def _old_codes(old: Schema, new: Schema) -> Tensor:
    """The source's code for each of the new classes; none if the target is another column."""
    is_same = old.labels and new.labels and old.targets[0].name == new.targets[0].name
    return torch.tensor(
        old.targets[0].level_indices([*map(str, new.labels)]) if is_same else [], dtype=torch.long
    )


def _for_classes(weights: Tensor, codes: Tensor) -> Tensor:
    """A head's rows for the classes with these old codes. Two classes share one row, their difference."""
    by_class = torch.cat([-weights, weights]) / 2 if len(weights) == 1 else weights
    rows = by_class[codes]
    rows[codes == UNSEEN] = by_class.mean(0)
    return rows[1:] - rows[:1] if len(rows) == 2 else rows
