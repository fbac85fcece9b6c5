"""Bringing a user's targets to the shape of a plain model's outputs, so that nothing is broadcast."""

from torch import Tensor
from torch.nn import functional as F

from zoo.errors import ZooError


def output_rows(outputs: Tensor, targets: Tensor, is_recurrent: bool = False) -> tuple[Tensor, Tensor]:
    """Return the outputs as (rows, n_outputs), and the targets as (rows, 1) or (rows, n_outputs).

    Of outputs (batch, steps, n_outputs), each step is a row if it has a target. If each sequence has one
    target, the last step answers. Labels (batch, height, width) for outputs (batch, classes, height, width)
    make each pixel a row, as they do in torch's losses, and likewise along one axis or three.
    """
    shapes = f"The model gives {tuple(outputs.shape)}", f"got {tuple(targets.shape)}"
    labels_places = not targets.is_floating_point() and targets.shape[1:] == outputs.shape[2:]
    if outputs.dim() > 2 and labels_places and not is_recurrent:
        outputs, targets = outputs.movedim(1, -1).flatten(0, -2), targets.flatten()
    elif outputs.dim() > 3 and outputs.shape[2:].numel() > 1 and outputs.numel() != targets.numel():
        raise ZooError(f"{shapes[0]}, which is not one row of outputs for each target; {shapes[1]}.")
    elif outputs.dim() == 3:
        is_last_step = targets.dim() == 2 and targets.is_floating_point() and outputs.shape[2] > 1
        if targets.shape[:2] == outputs.shape[:2] and not is_last_step:
            outputs, targets = outputs.flatten(0, 1), targets.flatten(0, 1)
        else:
            outputs = outputs[:, -1]
    outputs, targets = (x.reshape(len(x) if x.dim() else 1, -1) for x in (outputs, targets))
    rows, width = outputs.shape
    if len(targets) != rows or targets.shape[1] not in (1, width):
        raise ZooError(
            f"{shapes[0]}, so the targets must be numbers ({rows}, {width}) or labels ({rows},); {shapes[1]}."
        )
    return outputs, targets


def number_targets(outputs: Tensor, targets: Tensor) -> Tensor:
    """Check that each output has a number to learn."""
    if targets.shape != outputs.shape:
        raise ZooError(
            f"The model gives {tuple(outputs.shape)}, so the targets must be as many numbers; got "
            f"{tuple(targets.shape)}. If they are labels, make them integers or pass loss='cross_entropy'."
        )
    return targets


def class_probabilities(outputs: Tensor, targets: Tensor) -> Tensor:
    """Turn labels into one-hot rows or, for a single logit, into a column of 0 and 1."""
    width = outputs.shape[1]
    n_classes = max(width, 2)
    if targets.shape[1] > 1:
        if targets.min() < 0 or ((targets.sum(1) - 1).abs() > 1e-2).any():
            raise ZooError(
                f"Classes given as {tuple(targets.shape)} must be one-hot: each row must sum to 1. "
                "For several labels a row, pass loss=torch.nn.BCEWithLogitsLoss()."
            )
        return targets
    is_whole = width == 1 or (targets == targets.long()).all()  # one logit can also learn a probability
    if not (is_whole and targets.min() >= 0 and targets.max() <= n_classes - 1):
        raise ZooError(
            f"The model gives {tuple(outputs.shape)}, so labels must be whole numbers from 0 to "
            f"{n_classes - 1}; got {targets.min():g} to {targets.max():g}. If they are numbers and not "
            "classes, make them floats or pass loss='squared_error'."
        )
    return targets if width == 1 else F.one_hot(targets[:, 0].long(), width)


def winners(scores: Tensor, threshold: float = 0.0) -> Tensor:
    """Return each row's class: its highest score or, of a single score, whether it passes `threshold`."""
    return scores.argmax(-1) if scores.shape[-1] > 1 else (scores[..., 0] > threshold).long()
