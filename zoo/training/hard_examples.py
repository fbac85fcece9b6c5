"""Drawing the examples that a network finds hard more often than those that it already knows."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from zoo._utils.seeding import seeded
from zoo.data.rows import Rows
from zoo.predictor.fitted_model import BATCH_IMAGES
from zoo.settings import Stage
from zoo.training.members import Member
from zoo.training.precomputing import network_inputs

FIRST_PASS = 0.1  # the training that finds the hard examples, as a share of the stage's
LOOKS = 2  # at each example, since one distortion may be hard by chance
MOST_DIFFICULTY = 10  # times the mean, or wrong labels would take over


def first_pass(stage: Stage) -> Stage:
    """Return the short, even training that comes before a stage with a focus."""
    epochs = stage.epochs and max(1, round(FIRST_PASS * stage.epochs))
    return replace(stage, focus=0, epochs=epochs, budget=FIRST_PASS * stage.budget)


@torch.no_grad()
def focused(member: Member, data: Rows, stage: Stage, augment: Callable[[Tensor], Tensor] | None) -> Member:
    """Return the member with each row's chance of being drawn: the stage's focus goes by difficulty.

    A row's difficulty is how far its class's probability is from its target, as in the EL2N score of Paul et
    al. (2021). The draws are not reweighted, so the hard rows also count for more, as in boosting.
    """
    target = 1 - stage.label_smoothing * (1 - 1 / member.targets.n_classes)
    classes, difficulty = data.targets[member.train, :1].long(), torch.zeros(len(member.train))
    network = member.network.eval()
    whole = replace(member, fixed_layers=lambda x: torch.cat([*map(network, x.split(BATCH_IMAGES))]))
    with seeded(member.seed):
        for _ in range(LOOKS if augment else 1):
            probabilities = member.targets.decode(network_inputs(whole, data, member.train, augment))
            difficulty += (probabilities.gather(1, classes)[:, 0] - target).abs()
    relative = (difficulty / difficulty.mean().clamp(min=1e-12)).clamp(max=MOST_DIFFICULTY)
    return replace(member, chances=(1 - stage.focus + stage.focus * relative).numpy())
