"""Settings as a recipe: with the keys that apply to them, and so that composing it gives them back."""

from dataclasses import fields
from typing import Any

from omegaconf import OmegaConf

from zoo._utils.config_layers import resolve
from zoo._utils.merging import STAGE_PARTS, remove
from zoo.config.keys import GROUPS
from zoo.config.loading import layers_for
from zoo.config.request import Request, explained
from zoo.config.saving import to_dict
from zoo.settings import KEYS_OF, Evaluation, FileFormat, Settings, Stage

PACKAGE_LINE = "# @package _global_"
FOR_CLASSES = {"temperature", "label_smoothing", "class_weight", "balanced_sample"}


def without_other_kinds(settings: Settings) -> dict[str, Any]:
    """Return the settings for YAML, without the keys that only other kinds of data use."""
    values = to_dict(settings)
    for key in set().union(*KEYS_OF.values()) - KEYS_OF[settings.data.kind]:
        remove(values, key)
    if settings.data.kind != "images":
        for stage in values["stages"].values():
            del stage["augment"]
    else:  # a folder of images has no cells to read
        for key, default in (vars(FileFormat()) | {"case_sensitive": False}).items():
            if values["data"][key] == default:
                del values["data"][key]
    return values


def as_recipe(settings: Settings, stage_keys: dict[str, frozenset[str]], by_gradient: bool) -> dict[str, Any]:
    """Return a recipe that spells out the settings.

    Args:
        settings: What the recipe is to compose to.
        stage_keys: For each stage, the keys that have an effect.
        by_gradient: Whether the model is trained by gradient, and so takes its kind's training.
    """
    values, name = without_other_kinds(settings), settings.model["name"]
    # `own` brings no arguments or training of a model, which could mix with those that are spelled out.
    base = "own" if by_gradient or "." in str(name) else str(name).lower()
    inherited = Settings(data=settings.data, model={"name": base}).stages["train"]
    for stage_name, stage in settings.stages.items():
        written, below = values["stages"][stage_name], inherited if stage_name == "train" else Stage()
        applying = stage_keys[stage_name] - (FOR_CLASSES if settings.data.kind == "series" else set())
        for key in {setting.name for setting in fields(Stage)} - applying:
            if getattr(stage, key) == getattr(below, key):
                written.pop(key, None)
    has_no_classes = settings.data.kind == "series" or not any(
        "class_weight" in keys for keys in stage_keys.values()
    )
    for key in ("false_positive_rate", "threshold", "miss_cost", "false_alarm_cost"):
        if has_no_classes and getattr(settings.eval, key) == getattr(Evaluation, key):
            values["eval"].pop(key, None)
    values["stages"].setdefault("train", None)
    return {"defaults": [{"override /model": base}], **_with_targets(values)}


def without_inheritance(request: Request) -> str | None:
    """Return the text of one recipe that does what the request's does, if that inherits from others."""
    with explained(request.files):
        layers, plain = (
            resolve(request.files, request.group_overrides()),
            resolve(request.files, ("~recipe",)),
        )
    if sum(layer.group == "recipe" for layer in layers.layers) == 1:
        return None
    defaults = [
        {f"override /{group}" if group in GROUPS else f"/{group}": option}
        for group, option in layers.choices.items()
        if group not in ("recipe", "training") and option != plain.choices.get(group)
    ]
    defaults.sort(key=lambda entry: next(iter(entry)).startswith("override"))  # Hydra wants overrides last
    values = _with_targets(layers_for(request).merged("recipe"))
    values.pop("published", None)
    return OmegaConf.to_yaml({"defaults": defaults, **values})


def _with_targets(values: dict[str, Any]) -> dict[str, Any]:
    """Write the import paths in the stages as `_target_`, so that they inherit no arguments when read."""
    for stage in filter(None, values.get("stages", {}).values()):
        for key in STAGE_PARTS:
            if "." in stage.get(key, {}).get("name", ""):
                stage[key] = {"_target_": stage[key].pop("name"), **stage[key]}
    return values
