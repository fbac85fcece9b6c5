"""Train a saved model further, on your own data."""

import re
from argparse import ArgumentParser, Namespace

import zoo
from recipes.command import Command
from recipes.commands.train import add_hydra_flags, carry_out
from recipes.options import MODEL
from zoo.errors import ZooError

NOT_TAKEN = ("recipe", "kind", "model", "members", "blend", "source", "data.kind", "data.scaling")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"{MODEL}. For photographs: timm/NAME, torchvision/NAME or a timm folder",
    )
    add_hydra_flags(parser)
    parser.epilog = (
        "Then the keys of zoo train, such as data.path=FILE out=FOLDER. stages.train.freeze=body trains the "
        "head alone, and stages.train.body_rate=0.1 slows the rest. The forecaster is always trained whole."
    )


def run(options: Namespace) -> None:
    from zoo.report.progress import progress_bar

    if re.match(r"data\.\w+=", options.model):
        raise ZooError("Name the model first, as in zoo finetune runs/homes data.path=this_year.csv.")
    words = list(options.words)
    words.remove(options.model)
    with progress_bar(activity="Loading the model"):
        implied = implied_settings(options.model, words)
    carry_out(Command(["finetune", options.model], words, options.module, implied), options)


def implied_settings(model: str, words: list[str]) -> list[str]:
    """Return the words that make `zoo train` fine-tune a saved model, as suits its kind and architecture."""
    from zoo.config.arguments import parse

    for key in (word.lstrip("+~").partition("=")[0] for word in words):
        if key in NOT_TAKEN or key.startswith("model."):
            raise ZooError(
                f"Fine-tuning keeps the source model's network and preprocessing. Leave out {key}."
            )
    parse(words)  # a mistyped key is answered before torch has loaded
    from zoo.kinds import names_backbone
    from zoo.models.registry import model_spec

    if names_backbone(model):  # it is large, so only the run loads it
        return ["kind=images", "model=backbone", f"source={model}"]
    source = zoo.load(model)
    # The group `model` only brings its training here: the architecture is the source's.
    name, objective = source.architecture["name"], model_spec(source.architecture).pretraining
    has_labels = (
        source.schema.targets or source.schema.image or any(w.startswith("data.target=") for w in words)
    )
    if objective and not has_labels:  # it goes on as it was trained, without pretraining again
        return [
            f"kind={source.kind}",
            f"model={'rbm' if objective == 'energy' else 'autoencoder'}",
            f"source={model}",
        ]
    if name in ("forecaster", "backbone"):  # its training is for fine-tuning already
        return [f"kind={source.kind}", f"model={name}", f"source={model}"]
    if objective or name.startswith("own/"):
        name = "lenet" if source.schema.image else "mlp"
    return [f"kind={source.kind}", f"model={name}", f"finetune={source.kind}", f"source={model}"]
