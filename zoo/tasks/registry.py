"""The tasks by name, each with the keys of a stage that it accepts. Nothing here imports Lightning."""

from typing import NamedTuple

from zoo.models.spec import ModelSpec
from zoo.settings import Stage

EVERY_FIT = frozenset({"task", "validation", "patience", "weight_decay"})
BY_GRADIENT = EVERY_FIT | {
    *("layerwise", "epochs", "budget", "batch_size", "optimizer", "schedule", "momentum_schedule"),
    *("clip_value", "clip_norm", "augment", "anchored", "balanced_sample"),
}
FOR_TARGETS = frozenset({"loss", "temperature", "class_weight"})
FOR_TUNING = frozenset({"label_smoothing", "freeze", "body_rate", "lasso", "averaging", "bfloat16"})
FOR_UNLABELLED = frozenset(
    {"unlabelled_batch_size", "radius", "consistency_weight", "sharpening", "balance_weight"}
)
CLOSED_FORM_KEYS = frozenset({"task", "class_weight"})


class TaskEntry(NamedTuple):
    location: str  # of its class, which is imported only when it trains
    stage_keys: frozenset[str]


TASKS = {
    "supervised": TaskEntry(
        "zoo.tasks.supervised:Supervised",
        BY_GRADIENT | FOR_TARGETS | FOR_TUNING | {"gradient_threshold", "trial", "focus"},
    ),
    "semi_supervised": TaskEntry(
        "zoo.tasks.semi_supervised:SemiSupervised",
        BY_GRADIENT - {"balanced_sample"} | FOR_TUNING | FOR_UNLABELLED | {"class_weight", "trial"},
    ),
    "reconstruction": TaskEntry(
        "zoo.tasks.reconstruction:Reconstruction",
        BY_GRADIENT | {"loss", "gradient_threshold", "noise", "sparsity", "sparsity_weight"},
    ),
    "energy": TaskEntry("zoo.tasks.energy:Energy", BY_GRADIENT | {"sampler", "top_sampler", "bfloat16"}),
    "forecast": TaskEntry(
        "zoo.tasks.forecast:Forecast",
        frozenset({"task", "epochs", "batch_size", "optimizer", "schedule", "clip_norm"}),
    ),
    "growth": TaskEntry("zoo.tasks.cascade:Cascade", EVERY_FIT | FOR_TARGETS),
}


def task_entry(stage: Stage, spec: ModelSpec) -> TaskEntry:
    """Return the task that trains such a model in this stage. The stage's task must be resolved."""
    return TASKS["growth" if spec.fit == "growth" else stage.task or "supervised"]


def stage_keys(stage: Stage, spec: ModelSpec) -> frozenset[str]:
    """Return the keys of a stage that have an effect on such a model. The stage's task must be resolved."""
    return CLOSED_FORM_KEYS if spec.fit == "closed_form" else task_entry(stage, spec).stage_keys


def refuse_unused_keys(stage: Stage, spec: ModelSpec, model_name: str, has_classes: bool) -> None:
    """Refuse the keys that would have no effect, unless they are at their default or at 0."""
    unused = vars(stage).keys() - stage_keys(stage, spec)
    if not (has_classes and stage.is_supervised):
        unused.discard("label_smoothing")  # one recipe serves numbers and classes
    reasons = {
        "gradient": f"The task is {stage.task or 'supervised'}",
        "closed_form": f"{model_name} is solved directly, with no training",
        "growth": f"{model_name} grows up to model.max_hidden units by a full-batch method of its own",
    }
    stage.refuse_changes(sorted(unused), reasons[spec.fit])
