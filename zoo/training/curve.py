"""What a fit leaves behind for the report, or raises. It can be imported without Lightning."""

from dataclasses import dataclass

import numpy as np

from zoo.errors import ZooError


class Divergence(ZooError):
    """A loss has blown up, or a weight is not finite."""


@dataclass
class Curve:
    """One member's losses in one stage."""

    epochs: np.ndarray
    train: np.ndarray
    validation: np.ndarray  # NaN without validation rows
    kept_epoch: int
    unconverged: bool = False  # its epochs ran out before its gradients fell under the threshold
