"""`zoo finetune`: `zoo train` from a saved model, with the training that suits its kind and architecture."""

from dataclasses import replace
from typing import Any

import zoo
from recipes import train
from recipes.command import Command
from zoo.config.arguments import parse
from zoo.errors import ZooError

NOT_TAKEN = ("recipe", "kind", "model", "members", "source", "data.kind", "data.scaling")


def main(command: Command) -> None:
    train.main(replace(command, implied=implied_settings(command.name[1], command.arguments)))


def implied_settings(model: str, arguments: list[str]) -> list[str]:
    for key in (word.lstrip("+~").partition("=")[0] for word in arguments):
        if key in NOT_TAKEN or key.startswith("model."):
            raise ZooError(
                f"Fine-tuning keeps the source model's network and preprocessing. Leave out {key}."
            )
    parse(arguments)  # a mistyped key is answered before torch has loaded
    from zoo.models.registry import model_spec

    source: Any = zoo.load(model)
    # The group `model` only brings its training settings here: the architecture is the source's.
    group, is_gentle = source.architecture["name"], source.architecture["name"] != "cascade"  # it has no rate
    if group.startswith("own/"):
        group = "lenet" if source.schema.image else "mlp"
    if objective := model_spec(source.architecture).pretraining:  # no pretraining again
        has_target = source.schema.targets or any(word.startswith("data.target=") for word in arguments)
        is_gentle = bool(has_target or source.schema.image)
        labelled = "lenet" if source.schema.image else "mlp"
        group = labelled if is_gentle else "rbm" if objective == "energy" else "autoencoder"
    return [
        f"kind={source.kind}",
        f"model={group}",
        *[f"finetune={source.kind}"] * is_gentle,
        f"source={model}",
    ]
