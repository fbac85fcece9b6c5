"""What a network's outputs mean, which follows from the losses that its stages train on."""

from dataclasses import replace
from typing import TypedDict

from zoo.errors import ZooError
from zoo.losses import CrossEntropy, Poisson
from zoo.models.registry import class_of, model_spec
from zoo.settings import Settings
from zoo.tasks.stage_loss import make_loss


class OutputMeaning(TypedDict, total=False):
    """Arguments of a `TargetTransform`."""

    signed: bool
    temperature: float
    log_rates: bool


def with_unweighted_loss(settings: Settings) -> Settings:
    """Take the class weights out of the last stage, so that its outputs are calibrated probabilities."""
    last = list(settings.stages)[-1]
    return replace(settings, stages=settings.stages | {last: replace(settings.last_stage, class_weight=None)})


def learns_class_shares(settings: Settings) -> bool:
    """Say whether a classifier is trained by gradient to give probabilities at the classes' true shares."""
    stage = settings.last_stage
    if model_spec(settings.model).fit != "gradient" or not stage.is_supervised or stage.balanced_sample:
        return False
    return isinstance(make_loss(stage, class_of(settings.model), is_classes=True), CrossEntropy)


def output_meaning(settings: Settings, is_classes: bool) -> OutputMeaning:
    """Return the arguments of the `TargetTransform` that suits every stage."""
    architecture, stages = class_of(settings.model), settings.stages.values()
    if not (
        losses := [make_loss(stage, architecture, is_classes) for stage in stages if stage.is_supervised]
    ):
        return {}
    if len({loss.takes_logits for loss in losses}) > 1:
        raise ZooError("One stage trains logits and another fits -1 and +1. Give them losses of one kind.")
    if len({isinstance(loss, Poisson) for loss in losses}) > 1:
        raise ZooError("Under the poisson loss the outputs are logs, so every stage must have that loss.")
    last = losses[-1]
    if isinstance(last, Poisson):
        if settings.data.kind == "series":
            raise ZooError(
                "A forecaster's network predicts a remainder, which the poisson loss does not suit."
            )
        return {"log_rates": True}
    return {
        "signed": is_classes and not last.takes_logits,
        "temperature": last.temperature if isinstance(last, CrossEntropy) else 1.0,
    }
