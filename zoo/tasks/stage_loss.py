"""Which loss a supervised stage trains on. It can be imported without Lightning."""

from torch import nn

from zoo.errors import ZooError, choose
from zoo.losses import LOSSES, CrossEntropy, Loss, Poisson
from zoo.models.spec import spec_of
from zoo.settings import Stage


def default_loss(model: nn.Module | type[nn.Module], is_classes: bool) -> str:
    """Return the name of the loss that the model declares, or else of the usual one for the target."""
    return spec_of(model).loss or ("cross_entropy" if is_classes else "squared_error")


def make_loss(stage: Stage, architecture: type[nn.Module], is_classes: bool) -> Loss:
    """Return the loss that the stage names, or else the default one."""
    name = stage.loss or default_loss(architecture, is_classes)
    loss = choose("loss", name, LOSSES)()
    if loss.takes_logits and not is_classes:
        culprit = f"{name} loss" if stage.loss else f"model {architecture.__name__}"
        raise ZooError(f"The {culprit} is for classes, but the target is a number. Check data.task.")
    if isinstance(loss, Poisson) and is_classes:
        raise ZooError(
            "The poisson loss is for counts, but the target has classes. Set data.task=regression."
        )
    if stage.temperature != 1:
        if not isinstance(loss, CrossEntropy):
            raise ZooError(f"A temperature applies to cross_entropy, not to the {name} loss.")
        return CrossEntropy(summed=loss.summed, temperature=stage.temperature)
    return loss
