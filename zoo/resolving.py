"""The setting that is left to the model: each stage's task."""

from dataclasses import replace

from zoo.errors import ZooError, listed
from zoo.models.registry import class_of, model_spec, pretrained_by
from zoo.settings import Settings, Stage
from zoo.tasks.registry import TASKS, refuse_unused_keys


def with_tasks(settings: Settings) -> Settings:
    """Give each stage its task, and refuse stages that the model cannot go through."""
    stages = {name: _with_task(stage, settings) for name, stage in settings.stages.items()}
    is_supervised = [stage.is_supervised for stage in stages.values()]
    if is_supervised != sorted(is_supervised):
        raise ZooError("The stages that learn without labels must come before those that learn with them.")
    if not is_supervised[-1] and settings.data.kind not in ("table", "images"):
        raise ZooError(
            f"The model {settings.model['name']} learns without labels, from a table or images; "
            f"not recipe={settings.data.kind}."
        )
    if settings.blend and not is_supervised[-1]:
        raise ZooError(f"The model {settings.model['name']} learns no target, so it cannot be in a blend.")
    return replace(settings, stages=stages)


def _with_task(stage: Stage, settings: Settings) -> Stage:
    """Choose the stage's task. A stack of autoencoders that has no target goes on reconstructing."""
    name, spec = settings.model["name"], model_spec(settings.model)
    has_target = bool(settings.data.target) or not (settings.data.kind == "table" or settings.data.clean_path)
    is_unlabelled = (
        stage.layerwise or not spec.supervised or (spec.pretraining == "reconstruction" and not has_target)
    )
    usual = "forecast" if spec.input == "history" else "supervised"
    task = stage.task or (spec.pretraining if is_unlabelled else usual)
    if task is None or (stage.layerwise and task == usual):
        able = listed(pretrained_by(*TASKS))
        raise ZooError(f"The model {name} cannot learn layer by layer. These can: {able}.")
    if task != usual and "forecast" in (task, usual):
        raise ZooError(
            f"The model {name} learns by the task {usual}, not {task}. Leave out the stage's task."
        )
    if task == "semi_supervised":
        _check_semi_supervised(stage, settings)
    elif task not in (usual, spec.pretraining):
        raise ZooError(f"The model {name} cannot learn by {task}. These can: {listed(pretrained_by(task))}.")
    if not spec.has_code and (stage.layerwise or task != spec.pretraining):
        raise ZooError(
            f"The model {name} learns to restore images, whole. Leave out the stage's task and layerwise."
        )
    if task.endswith("supervised") and not spec.supervised:
        raise ZooError("An RBM has no outputs. For one under a head, use model=dbn model.hidden_sizes=[64].")
    if task == "energy" and spec.supervised and not stage.layerwise:
        raise ZooError("A DBN learns by energy one layer at a time. Set that stage's layerwise=true.")
    stage = replace(stage, task=task)
    refuse_unused_keys(stage, spec, class_of(settings.model).__name__, has_classes=False)
    return stage


def _check_semi_supervised(stage: Stage, settings: Settings) -> None:
    spec = model_spec(settings.model)
    if settings.data.kind not in ("table", "images"):
        raise ZooError(f"The task semi_supervised is for a table or images; not recipe={settings.data.kind}.")
    if stage.layerwise:
        raise ZooError("The task semi_supervised trains the whole network. Set that stage's layerwise=false.")
    if spec.fit != "gradient" or spec.loss not in (None, "cross_entropy"):
        raise ZooError(
            "The task semi_supervised needs a network that learns probabilities by gradient, and the model "
            f"{settings.model['name']} does not. Use one such as model=mlp."
        )
