"""Say what a recipe does, on one screen."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from recipes.console import show, show_table
from recipes.options import add_recipe, config_dir_words
from zoo._utils.config_files import description, example_command
from zoo.errors import counted
from zoo.settings import Data, Evaluation, Settings, Stage

KINDS = {"table": "a table", "series": "a series", "sequences": "sequences", "images": "images"}


def add_arguments(parser: ArgumentParser) -> None:
    add_recipe(parser)
    parser.set_defaults(takes_settings=True)
    parser.epilog = "To see the recipe with changes, add the keys of zoo train, such as model=knn."


def run(options: Namespace) -> None:
    from zoo.config.loading import layers_for, settings_for
    from zoo.config.request import Request

    recipe = options.recipe.removeprefix("recipe=")
    more_words = [*config_dir_words(options.config_dir), *options.settings]
    request = Request.from_words(more_words)
    request.change("recipe", recipe)
    settings, file = settings_for(request, allow_missing=True), request.recipe_file()
    by_gradient = layers_for(request).choices.get("training") is not None

    show(f"{recipe}: {description(file)}".removesuffix(": "), "bold")
    show(f"  {example_command(file, recipe, more_words)}\n")
    stages = [(f"Stage {name}", _stage(stage, by_gradient)) for name, stage in settings.stages.items()]
    show_table(
        [
            ("Data", _data(settings.data)),
            ("Model", _model(settings)),
            *([("Source", settings.source)] if settings.source else []),
            *([("Blended with", _written(settings.blend))] if settings.blend else []),
            *stages,
            ("Scoring", _scoring(settings)),
        ]
    )
    show("\nFor every key, add --cfg job to the command. For a copy to edit, use zoo cp.")


def _data(data: Data) -> str:
    if data.kind == "simulated":
        return "simulated series"
    source = data.path or data.name or "yours, by data.path"
    return _details(f"{source} ({KINDS[data.kind]})", _changed(data, Data(), "kind", "path", "name"))


def _model(settings: Settings) -> str:
    arguments = {key: value for key, value in settings.model.items() if key != "name"}
    return _details(
        settings.model["name"], arguments | ({"members": settings.members} if settings.members else {})
    )


def _stage(stage: Stage, by_gradient: bool) -> str:
    if not by_gradient:
        return _details("fitted by the model's own method", _changed(stage, Stage()))
    length = counted(stage.epochs, "epoch") if stage.epochs else "epochs by the size of the data"
    summary = f"layer by layer, without labels, {length}" if stage.layerwise else length
    told = ("layerwise", "epochs", *(["budget"] if stage.epochs else []))
    return _details(summary, {"optimizer": stage.optimizer} | _changed(stage, Stage(), *told))


def _scoring(settings: Settings) -> str:
    scoring = settings.eval
    if settings.data.test_path:
        protocol = f"on {settings.data.test_path}"
    elif scoring.folds == 0:
        protocol = "none"
    elif settings.data.kind == "series":
        protocol = f"a backtest with {counted(scoring.folds, 'fit')}"
    elif scoring.fold_column:
        protocol = f"on the folds in the column {scoring.fold_column}"
    elif scoring.holdout:
        protocol = "on one held-out part"
    elif scoring.folds == 1:
        protocol = "on the data's test set, or else one held-out part"
    else:
        protocol = "leave-one-out" if scoring.folds == "loo" else f"{scoring.folds}-fold cross-validation"
    return _details(protocol, _changed(scoring, Evaluation(), "folds", "fold_column"))


def _changed(section: object, default: object, *left_out: str) -> dict[str, Any]:
    """Return the keys of a section of the settings that are not at their default."""
    defaults = vars(default)
    return {
        key: value for key, value in vars(section).items() if value != defaults[key] and key not in left_out
    }


def _details(summary: str, values: Mapping[str, Any]) -> str:
    return "; ".join([summary, *(f"{key}={_written(value)}" for key, value in values.items())])


def _written(value: Any) -> str:
    """Write a value briefly, such as `[64, 64]` or `Adam(lr=0.02)`."""
    if isinstance(value, dict):
        arguments = ", ".join(f"{key}={_written(item)}" for key, item in value.items() if key != "name")
        return f"{value.get('name', '')}({arguments})".removesuffix("()")
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
