"""The networks that are averaged into one model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo._utils.limits import check_size
from zoo._utils.seeding import seeded
from zoo.data.grouping import Grouping
from zoo.data.preprocessing import Preprocessor, TargetTransform
from zoo.data.splits import group_order, hold_out
from zoo.errors import ZooError
from zoo.models.gated import GatedRecurrent
from zoo.models.preparation import Preparation
from zoo.models.registry import build, build_for_examples, class_of, complete, model_spec
from zoo.settings import Settings, Stage

MOST_ROWS_PER_GROUP = 10  # a subject with more rows than this also varies within


@dataclass
class Member:
    """One network, with its fold's preprocessing and its own rows."""

    network: nn.Module
    inputs: Preprocessor
    targets: TargetTransform
    train: np.ndarray
    validation: np.ndarray
    class_weights: Tensor | None  # (classes,)
    seed: int
    fixed_layers: Callable[[Tensor], Tensor] | None = None  # between the preprocessor and the network
    is_top_layer: bool = True  # unless it is a layer that others build on
    rows_per_group: float = 1.0  # so many of its rows say about as much as one independent row
    unlabelled: np.ndarray = field(default_factory=lambda: np.arange(0))  # for a semi-supervised stage
    chances: np.ndarray | None = None  # one for each row of `train`: an epoch then draws in these proportions
    keeps_snapshots: bool = False  # of its weights as it learns, for the report


class EnsembleSetup:
    """Networks, new or `inherited`, with the fitted preprocessing and the training examples that they share.

    Each member validates on other groups of the `grouping`, or on another stretch of its time. The
    `unlabelled` examples join in the stages that need no labels, and in semi-supervised ones.
    """

    def __init__(
        self,
        settings: Settings,
        inputs: Preprocessor,
        targets: TargetTransform,
        rows: np.ndarray,
        seed: int,
        *,
        classes: np.ndarray | None = None,
        has_steps: bool = False,
        grouping: Grouping | None = None,
        inherited: Sequence[nn.Module] = (),
        unlabelled: np.ndarray | None = None,
    ) -> None:
        self.inputs, self.targets, self.rows, self.seed = inputs, targets, rows, seed
        self.is_inherited = bool(inherited)
        self.classes, self.grouping = classes, grouping or Grouping.independent(len(rows))
        self.rows_per_group = (
            1.0 if has_steps else min(len(rows) / self.grouping.n_groups, MOST_ROWS_PER_GROUP)
        )
        self.unlabelled = rows[:0] if unlabelled is None else unlabelled
        self.architecture = architecture_for(settings, inputs, targets)
        if self.architecture.get("teacher_forcing") and settings.data.kind != "series":
            raise ZooError(
                "model.teacher_forcing is for forecasts. Here it would show the network its answer."
            )
        is_gated = issubclass(class_of(self.architecture), GatedRecurrent)
        if is_gated and self.architecture["bidirectional"] and settings.data.kind == "series":
            raise ZooError(
                "model.bidirectional is for recipe=sequences. A forecast is made at the last known step, "
                "where there are no later steps to read backwards from."
            )

        # Seeded by its own rows, a model does not depend on which others are fitted beside it.
        rng = np.random.default_rng([seed, len(rows), int(rows.sum()) if self.grouping.times is None else 0])
        self.order = group_order(self.grouping, classes, rng)
        self.seeds = rng.integers(2**62, size=ensemble_size(settings, targets.width)).tolist()
        self.leave_one_out: Tensor | None = None  # a closed form may give these outputs as it is solved
        self.notes: list[str] = []  # what its training has decided
        self.networks = list(inherited)
        for member_seed in self.seeds[len(inherited) :]:
            with seeded(member_seed):
                self.networks.append(build_for_examples(self.architecture, has_steps))
        for turn, network in enumerate(self.networks):
            if isinstance(preparation := getattr(network, "preparation", None), Preparation):
                preparation.take_turn(turn)

    def members(self, stage: Stage, position: int, weights: Tensor | None) -> list[Member]:
        """Return its networks as members of the stage at that position, with these class weights."""
        members = []
        for turn, (network, seed) in enumerate(zip(self.networks, self.seeds, strict=True)):
            splits = self._split(stage.validation, turn)
            if stage.balanced_sample:
                splits = [self._balanced(split, np.random.default_rng(seed)) for split in splits]
            train, validation = (self.rows[split] for split in splits)
            if not stage.is_supervised:
                train = np.concatenate([train, self.unlabelled])
            member = Member(network, self.inputs, self.targets, train, validation, weights, seed + position)
            member.rows_per_group = self.rows_per_group
            if stage.is_semi_supervised:
                member.unlabelled = self.unlabelled
            members.append(member)
        return members

    def validating(self, share: float) -> list[np.ndarray]:
        """Return the positions among its rows that each network validates on, in a stage with that share."""
        return [self._split(share, turn)[1] for turn in range(len(self.networks))]

    def _balanced(self, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw as many rows of each class as the rarest has."""
        if self.classes is None:
            raise ZooError("balanced_sample needs classes, but the target is a number. Check data.task.")
        by_class = [
            positions[self.classes[positions] == label] for label in np.unique(self.classes[positions])
        ]
        fewest = min(map(len, by_class), default=0)
        return np.concatenate(
            [positions[:0], *(rng.choice(group, fewest, replace=False) for group in by_class)]
        )

    def _split(self, share: float, turn: int) -> Sequence[np.ndarray]:
        """Return the positions among its rows of those that train, and of those that validate."""
        positions = np.arange(len(self.rows))
        if not share:
            return positions, positions[:0]
        split = hold_out(self.grouping, self.order, share, turn)
        return split.train, split.test


def architecture_for(settings: Settings, inputs: Preprocessor, targets: TargetTransform) -> dict[str, Any]:
    """Return the model's name and every argument, with those that come from the data."""
    facts = {"n_values": inputs.n_values, "columns": inputs.columns, "classes": bool(targets.n_classes)}
    return complete(settings.model, inputs.shape, targets.width, **facts)


def refuse_oversize(settings: Settings, shape: Sequence[int], n_outputs: int, n_ensembles: int) -> None:
    """Refuse a run that would not fit in memory, from the shapes alone and before any network is made."""
    check_size("inputs", math.prod(shape), "The coded data", "Keep fewer columns, or fewer lags.")
    with torch.device("meta"):
        network = build(complete(settings.model, shape, n_outputs))
    total = (
        n_ensembles
        * ensemble_size(settings, n_outputs)
        * sum(map(torch.numel, network.state_dict().values()))
    )
    check_size("weights", total, "The run", "Use smaller layers, fewer members or fewer folds.")


def ensemble_size(settings: Settings, n_outputs: int) -> int:
    """Return the number of members: 1 for solved models, which agree, and for codes, which do not mix."""
    return 1 if model_spec(settings.model).fit == "closed_form" or not n_outputs else settings.members or 1
