"""Which loss a stage trains on, and so what a network's outputs mean."""

from torch import nn

from zoo.errors import ZooError, choose
from zoo.losses import LOSSES, CrossEntropy, Loss
from zoo.models.registry import class_of
from zoo.models.spec import spec_of
from zoo.settings import Settings, Stage


def make_loss(stage: Stage, architecture: type[nn.Module], is_classes: bool) -> Loss:
    """The stage's own choice, else the architecture's, else the usual one for the target."""
    name = stage.loss or spec_of(architecture).loss or ("cross_entropy" if is_classes else "squared_error")
    loss = choose("loss", name, LOSSES)()
    if loss.takes_logits and not is_classes:
        raise ZooError(f"The {name} loss is for classes, but the target is a number. Check data.task.")
    if stage.temperature != 1:
        if not isinstance(loss, CrossEntropy):
            raise ZooError(f"A temperature applies to cross_entropy, not to the {name} loss.")
        return CrossEntropy(summed=loss.summed, temperature=stage.temperature)
    return loss


def output_meaning(settings: Settings, is_classes: bool) -> dict:
    """The arguments of the `TargetTransform` that suits every stage."""
    architecture, stages = class_of(settings.model), settings.stages.values()
    if not (losses := [make_loss(own, architecture, is_classes) for own in stages if own.is_supervised]):
        return {}
    if len({loss.takes_logits for loss in losses}) > 1:
        raise ZooError("One stage trains logits and another fits -1 and +1. Give them losses of one kind.")
    signed = is_classes and not losses[-1].takes_logits
    return {"signed": signed, "temperature": getattr(losses[-1], "temperature", 1.0)}
