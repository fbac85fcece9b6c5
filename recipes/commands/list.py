"""Show the recipes, models, optimisers and pretrained weights."""

from argparse import ArgumentParser, Namespace

from recipes.console import show, show_table
from recipes.options import add_config_dir
from zoo._utils.config_files import SHIPPED, ConfigFiles, description
from zoo.pretrained import cards

TITLES = {"recipe": "Recipes", "model": "Models", "optimizer": "Optimisers"}


def add_arguments(parser: ArgumentParser) -> None:
    add_config_dir(parser)


def run(options: Namespace) -> None:
    files = ConfigFiles(tuple(options.config_dir))
    for group, title in TITLES.items():
        show(f"{title} (zoo train {group}=NAME)", "bold")
        show_table(
            (
                name,
                description(file)
                if file.is_relative_to(SHIPPED)
                else f"{description(file)} ({file})".strip(),
            )
            for name, file in files.options(group).items()
        )
        show()
    show("Pretrained weights (zoo predict NAME ..., zoo forecast NAME ..., zoo finetune NAME ...)", "bold")
    show_table((name, card["summary"]) for name, card in cards().items())
    show("For photographs, zoo finetune also takes timm/NAME and torchvision/NAME.")
