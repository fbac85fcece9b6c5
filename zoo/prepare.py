"""The first half of the pipeline: from settings to checked data. It does not wait for Lightning to load."""

from pkgutil import resolve_name
from typing import Any

import pandas as pd

from zoo import kinds
from zoo.data.dataset import Dataset
from zoo.errors import ZooError
from zoo.images.named_sets import IMAGE_SETS
from zoo.models.registry import model_spec
from zoo.problems.problem import Problem
from zoo.resolving import with_tasks
from zoo.settings import Settings
from zoo.training.transfer import adopted, is_backbone

SUITED = {"image": ("images", "images"), "history": ("the history of a series", "series")}  # and the recipe


def pose(settings: Settings, data: pd.DataFrame | Dataset | None = None) -> Problem[Any, Any, Any]:
    """Read the data and resolve the settings. Everything after this takes both as they are.

    Args:
        settings: As the user gave them. What they leave to the source, the model or the data is chosen here.
        data: A frame to take in place of the file that the settings name, or what `prepare` returned.
    """
    source = kinds.load(settings.source) if settings.source else None
    settings = with_tasks(adopted(settings, source) if source else settings)
    is_named = data is None and not settings.data.path
    if is_named and settings.data.name in IMAGE_SETS and settings.data.kind != "images":
        raise ZooError(f"The data set {settings.data.name} holds images. Add kind=images.")
    restores = bool(settings.data.clean_path) or not model_spec(settings.model).has_code
    problem_class = kinds.problem_class(settings.data.kind, settings.last_stage.is_supervised, restores)
    if (reads := model_spec(settings.model).input) not in problem_class.model_inputs:
        what, recipe = SUITED.get(reads, ("rows or sequences", "series"))
        raise ZooError(
            f"The model {settings.model['name']} reads {what}. Use recipe={recipe}, or another model."
        )
    if is_backbone(settings.model) and not source:
        raise ZooError("A backbone starts from pretrained weights. Use recipe=photos, or source=timm/NAME.")
    if any(stage.trial for stage in settings.stages.values()) and not is_backbone(settings.model):
        raise ZooError("A stage's trial is for a backbone, as in recipe=photos. Leave it out.")
    if is_backbone(settings.model) and not restores:
        problem_class = resolve_name(kinds.BACKBONE_PROBLEM)
    dataset = data if isinstance(data, Dataset) else problem_class.prepare(settings, data, source)
    return problem_class(problem_class.resolve(settings, dataset), dataset, source)


def prepare(settings: Settings, frame: pd.DataFrame | None = None) -> Dataset:
    """Read, check and split the data that the settings name, or take `frame` in its place.

    Several calls of `zoo.pipeline.run` can share the result, if their `data` and `eval` settings agree.
    """
    return pose(settings, frame).dataset
