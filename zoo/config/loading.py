"""Composing settings: the kind of data, the model, the other groups, the recipe, then the user's changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo._utils.config_layers import Layers, model_option, resolve
from zoo._utils.merging import is_other_model, merged, remove, select
from zoo.config.request import Request, explained
from zoo.config.schema import missing_as_text, to_settings
from zoo.errors import ZooError, choose, suggestion
from zoo.settings import KINDS, Settings

NOT_SETTINGS = ("default_model", "published", "hydra")  # what else the files hold


def compose(arguments: Sequence[str]) -> Settings:
    """Return the settings that `zoo train` would run with.

    Args:
        arguments: The words that would follow `zoo train`, which may include `--config-dir`.

    Example:
        >>> compose(["recipe=boston", "model=knn", "model.k=3"]).model
        {'name': 'knn', 'k': 3}
    """
    return settings_for(Request.from_words(arguments))


def load_settings(recipe: str | Path = "table", changes: Mapping[str, Any] | None = None) -> Settings:
    """Return a recipe's settings, with changes given as Python values.

    It leaves Hydra's global state alone, so it works inside a Hydra application and from several threads.

    Args:
        recipe: A name from `zoo list`, or the path of a YAML file.
        changes: The command line's keys, each with a value that is taken as it is.

    Example:
        >>> load_settings("series", {"model": "jordan", "stages.train.epochs": 50}).stages["train"].epochs
        50
    """
    request = Request()
    request.change_literally({"recipe": recipe, **(changes or {})})
    return settings_for(request)


def settings_for(request: Request, allow_missing: bool = False) -> Settings:
    """Return the checked settings for a request. With `allow_missing`, a value may still be `???`."""
    values = {key: value for key, value in values_for(request).items() if key not in NOT_SETTINGS}
    return to_settings(missing_as_text(values) if allow_missing else values)


def layers_for(request: Request) -> Layers:
    """Return the files that a request brings, without what its own choices replace in the recipe."""
    changes = merged({}, request.values)
    new_name, chosen = select(changes, "model.name"), request.choices.get("model")
    with explained(request.files):
        # The recipe and the changes may say which kind and model they are for, so those are read first.
        first = resolve(request.files, request.group_overrides())
        recipe_name = select(first.merged("recipe"), "model.name")
        if chosen and chosen == recipe_name:  # the recipe has that model already, in its own form
            choices = {group: option for group, option in request.choices.items() if group != "model"}
            return layers_for(replace(request, choices=choices))
        kind = _kind(request, first, changes)
        model = _model(request, first, kind, new_name)
        layers = resolve(request.files, request.group_overrides(kind=kind, model=model))

    # A recipe that names its model, as one from `--cfg job` does, spells out the training for that model.
    replaces_model = is_other_model(recipe_name, new_name if chosen in (None, "own") else chosen)
    for layer in layers.layers:
        if layer.group == "recipe":
            _give_way(layer.values, request, replaces_model)
    return layers


def values_for(request: Request) -> dict[str, Any]:
    """Return what the files and the request say, merged but not yet checked."""
    values = merged({"stages": {"train": {}}}, layers_for(request).merged())
    _check_stages(values, request)
    values = merged(values, request.values)
    for key in request.removed:
        if not remove(values, key):
            raise ZooError(f"Cannot remove {key}: the recipe does not set it.")
    if isinstance(stages := values.get("stages"), dict):
        values["stages"] = {name: stage for name, stage in stages.items() if stage is not None}
    return values


def _kind(request: Request, layers: Layers, changes: dict[str, Any]) -> str:
    """Return the option of the group `kind`, which follows `data.kind` wherever that is set."""
    chosen = str(layers.choices["kind"])
    stated = select(changes, "data.kind") or select(layers.merged(), "data.kind") or chosen
    if stated == select(layers.merged("kind"), "data.kind"):
        return chosen
    stated = choose("data.kind", stated, {kind: kind for kind in KINDS})
    if "kind" in request.choices and stated != chosen:
        raise ZooError(f"kind={chosen} contradicts data.kind={stated}, in the recipe or the command.")
    return stated


def _model(request: Request, layers: Layers, kind: str, new_name: object) -> str:
    """Return the option of the group `model`: the one that was chosen, or the one that suits `model.name`."""
    chosen, name = layers.choices.get("model"), select(layers.merged(), "model.name")
    is_blend = select(layers.merged("model"), "blend") and (
        new_name or select(layers.merged("recipe"), "model.name")
    )
    if chosen and ("model" in request.choices or not (is_blend or is_other_model(name, new_name))):
        return chosen
    return model_option(request.files, kind, new_name or name)


def _give_way(recipe: dict[str, Any], request: Request, replaces_model: bool) -> None:
    """Remove from a recipe what it spells out and the user has chosen anew, which would otherwise be lost."""
    keys = ["model", "members", "stages", "blend", "source"] if replaces_model else []
    optimizer = "stages.train.optimizer"
    if "optimizer" in request.choices and any(
        select(recipe, f"{optimizer}.{key}") for key in ("name", "_target_")
    ):
        keys.append(optimizer)
    if "data" in request.choices and (select(recipe, "data.name") or select(recipe, "data.path")):
        keys.append("data")
    if "logger" in request.choices:
        keys.append("trainer.logger")
    if "trainer" in request.choices:
        keys.append("trainer.accelerator")
    for key in keys:
        remove(recipe, key)


def _check_stages(values: dict[str, Any], request: Request) -> None:
    known, changed = values["stages"], request.values.get("stages")
    for name in changed if isinstance(known, dict) and isinstance(changed, dict) else []:
        if name not in known and name not in request.added_stages:
            raise ZooError(
                f"Unknown stage {name!r}. {suggestion(name, known)} "
                f"To add a stage, write +stages.{name}.KEY=VALUE."
            )
