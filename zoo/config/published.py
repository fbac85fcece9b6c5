"""The figures that a published experiment's recipe lists, for `zoo reproduce`."""

from dataclasses import dataclass, field

from zoo.config.loading import values_for
from zoo.config.request import Request


@dataclass
class Figure:
    """One line of `zoo reproduce`."""

    measure: str
    target: str | None = None  # of several
    set: list[str] = field(default_factory=list)  # changes to the recipe, as on the command line
    figure: str = ""  # as published
    honest: str = ""  # what the original package gives on our protocol
    baseline: str = "linear"
    tuned: str | None = None  # the recipe of ours to compare with; None: the default for its kind of data
    is_slow: bool = False  # a seed takes over ten minutes, so the experiment runs only if it is named


def published_figures(recipe: str) -> list[Figure]:
    """Return the figures under a recipe's `published` key."""
    return [
        Figure(**figure) for figure in values_for(Request(choices={"recipe": recipe})).get("published", [])
    ]
