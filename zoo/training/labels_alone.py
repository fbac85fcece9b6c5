"""The baseline that shows what a semi-supervised run gains from its unlabelled rows."""

from dataclasses import replace

from zoo.settings import Settings, Stage
from zoo.tasks.registry import FOR_UNLABELLED


def on_labels_alone(settings: Settings) -> Settings | None:
    """Return the same network and training without the unlabelled rows, if a stage is semi-supervised."""
    if not settings.is_semi_supervised:
        return None
    defaults = {key: getattr(Stage, key) for key in FOR_UNLABELLED}
    stages = {
        name: replace(stage, task="supervised", **defaults)
        for name, stage in settings.stages.items()
        if stage.is_supervised
    }
    return replace(settings, stages=stages)
