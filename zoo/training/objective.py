"""What a network's outputs mean, which follows from the losses that its stages train on."""

from typing import TypedDict

from zoo.errors import ZooError
from zoo.losses import CrossEntropy
from zoo.models.registry import class_of
from zoo.settings import Settings
from zoo.tasks.stage_loss import make_loss


class OutputMeaning(TypedDict, total=False):
    """Arguments of a `TargetTransform`."""

    signed: bool
    temperature: float


def output_meaning(settings: Settings, is_classes: bool) -> OutputMeaning:
    """Return the arguments of the `TargetTransform` that suits every stage."""
    architecture, stages = class_of(settings.model), settings.stages.values()
    if not (
        losses := [make_loss(stage, architecture, is_classes) for stage in stages if stage.is_supervised]
    ):
        return {}
    if len({loss.takes_logits for loss in losses}) > 1:
        raise ZooError("One stage trains logits and another fits -1 and +1. Give them losses of one kind.")
    last = losses[-1]
    return {
        "signed": is_classes and not last.takes_logits,
        "temperature": last.temperature if isinstance(last, CrossEntropy) else 1.0,
    }
