"""Settings that are left to the model and the data: each stage's task, the kind of units, the scaling."""

from dataclasses import replace

import numpy as np

from zoo.data.coders import has_binary_inputs, input_coder
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.errors import ZooError, listed
from zoo.models.registry import model_spec, pretrained_by
from zoo.settings import Settings, Stage
from zoo.tasks.registry import TASKS

BOUNDED = ("auto", "min_max", "joint_min_max", "binary")  # scalings that can give values from 0 to 1
MANY_ROWS = 50_000


def with_tasks(settings: Settings) -> Settings:
    """Each stage with its task. A stack of autoencoders that has no target goes on reconstructing."""
    name, data = settings.model["name"], settings.data
    spec = model_spec(settings.model)
    own, is_rbm = spec.pretraining, not spec.supervised
    has_target = bool(data.target) or data.kind != "table"

    def resolved(stage: Stage) -> Stage:
        is_own = stage.layerwise or is_rbm or (own == "reconstruction" and not has_target)
        task = stage.task or (own if is_own else "supervised")
        if (stage.layerwise or task != "supervised") and (own is None or task != own):
            able = pretrained_by(*(TASKS if task in (None, "supervised") else [str(task)]))
            how = "layer by layer" if task in (None, "supervised") else f"by {task}"
            raise ZooError(f"The model {name} cannot learn {how}. These can: {listed(able)}.")
        if is_rbm and task == "supervised":
            raise ZooError(
                "An RBM has no outputs. For one under a head, use model=dbn model.hidden_sizes=[64]."
            )
        if task == "energy" and not (is_rbm or stage.layerwise):
            raise ZooError("A DBN learns by energy one layer at a time. Set that stage's layerwise=true.")
        unused = vars(stage).keys() - TASKS[str(task)].stage_keys - {"label_smoothing"}
        stage.refuse_changes(sorted(unused), f"The task is {task}")
        return replace(stage, task=task)

    settings = replace(settings, stages={key: resolved(stage) for key, stage in settings.stages.items()})
    tasks = [stage.is_supervised for stage in settings.stages.values()]
    if tasks != sorted(tasks):
        raise ZooError("The stages that learn without labels must come before those that learn with them.")
    if not tasks[-1] and data.kind not in ("table", "images"):
        raise ZooError(
            f"The model {name} learns without labels, from a table or images; not recipe={data.kind}."
        )
    return settings


def with_units(settings: Settings, schema: Schema, rows: Rows | None) -> Settings:
    """With all that is left to the data chosen. `rows` is None for a series, whose lags are real numbers."""
    model, scaling = dict(settings.model), settings.data.scaling
    members = settings.members or (2 if rows is not None and len(rows) >= MANY_ROWS else 5)
    for key, bounded, free in (("visible", "binary", "gaussian"), ("output", "logistic", "linear")):
        if model.get(key) == "auto":
            model[key] = bounded if scaling in BOUNDED and _is_bounded(schema, rows) else free
    if model.get("hidden_sizes") == "auto":
        width = input_coder(schema).width
        layer, code = np.clip(2 * width, 64, 256), np.clip(round(width / 3), min(2, width), 32)
        model["hidden_sizes"] = [int(layer), int(code)]

    if has_binary_inputs(model) or str(model.get("output")).lower() in ("logistic", "sigmoid"):
        is_there = (
            scaling == "none" and not schema.image and all(c.low >= 0 and c.high <= 1 for c in schema.numeric)
        )
        if rows is None or not (is_there or scaling in BOUNDED):
            raise ZooError(
                "Binary visible units and logistic outputs need inputs from 0 to 1. For a table or images, "
                "set data.scaling=min_max; otherwise use model.visible=gaussian or model.output=linear."
            )
        scaling = "min_max" if scaling == "auto" else scaling
    data = replace(settings.data, scaling="standard" if scaling == "auto" else scaling)
    return replace(settings, model=model, data=data, members=members)


def _is_bounded(schema: Schema, rows: Rows | None) -> bool:
    """Whether the inputs are pixels, or each a category or a number with two values."""
    if rows is None or schema.order:
        return False
    return bool(schema.image) or all(len(own[~own.isnan()].unique()) <= 2 for own in rows.numbers.T)
