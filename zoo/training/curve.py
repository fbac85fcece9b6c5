"""What a fit leaves behind for the report, or raises. It can be imported without Lightning."""

from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from zoo.errors import ZooError


class Divergence(ZooError):
    """A loss has blown up, or a weight is not finite."""


@dataclass
class Curve:
    """How one member learnt in one stage. Each array has a row for each epoch at which it was checked.

    A score is the accuracy, (checks, 1), or the RMSE in each target's units, (checks, targets). The training
    figures are gathered during the epoch, and so under any dropout or augmentation.
    """

    epochs: np.ndarray
    train: np.ndarray  # the loss
    validation: np.ndarray  # NaN without validation rows
    kept_epoch: int
    unconverged: bool = False  # its epochs ran out before its gradients fell under the threshold
    train_score: np.ndarray | None = None  # None in a stage that learns no targets
    validation_score: np.ndarray | None = None  # None, too, without validation rows
    snapshots: dict[int, dict[str, Tensor]] = field(default_factory=dict)  # its weights after some epochs
