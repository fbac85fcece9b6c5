"""The kinds of data by name. Their packages are imported only when they are needed."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from torch import nn

from zoo._utils.seeding import seeded
from zoo.data.schema import Schema
from zoo.predictor import storage
from zoo.predictor.base import Predictor
from zoo.predictor.reader import Reader

if TYPE_CHECKING:
    from zoo.problems.problem import Problem


class Kind(NamedTuple):
    """Where a kind's classes are. Predicting needs the last two, and so loads neither plots nor training."""

    problem: str
    predictor: str
    reader: str


KINDS = {
    "table": Kind(
        "zoo.tables.problem:TableProblem",
        "zoo.tables.predictor:TablePredictor",
        "zoo.tables.reader:TableReader",
    ),
    "sequences": Kind(
        "zoo.sequences.problem:SequenceProblem",
        "zoo.tables.predictor:TablePredictor",
        "zoo.sequences.reader:SequenceReader",
    ),
    "images": Kind(
        "zoo.images.problem:ImageProblem",
        "zoo.predictor.supervised:SupervisedPredictor",
        "zoo.images.reader:ImageReader",
    ),
    "series": Kind(
        "zoo.series.problem:SeriesProblem",
        "zoo.series.predictor:Forecaster",
        "zoo.series.predictor:SeriesReader",
    ),
    "simulated": Kind(
        "zoo.simulated.problem:SimulatedProblem",
        "zoo.series.pretrained_predictor:PretrainedForecaster",
        "zoo.series.predictor:SeriesReader",
    ),
}
# Without a target, a table or images keep their reader.
UNSUPERVISED_PROBLEM = "zoo.unsupervised.problem:UnsupervisedProblem"
UNSUPERVISED_PREDICTOR = "zoo.unsupervised.predictor:Encoder"
# Images under a network of timm's or torchvision's.
BACKBONE_PROBLEM = "zoo.images.backbone_problem:BackboneProblem"
PRETRAINED_BACKBONE = "zoo.images.pretrained_backbone:PretrainedBackbone"
# Images that are restored.
RESTORATION_PROBLEM = "zoo.restoration.problem:RestorationProblem"
RESTORATION_PREDICTOR = "zoo.restoration.predictor:RestoringPredictor"


def problem_class(
    kind: str, supervised: bool = True, restores: bool = False
) -> "type[Problem[Any, Any, Any]]":
    if restores:
        return resolve_name(RESTORATION_PROBLEM)
    return resolve_name(KINDS[kind].problem if supervised else UNSUPERVISED_PROBLEM)


def load(path: str | Path, module: type[nn.Module] | None = None) -> Predictor:
    """Open a saved model.

    Args:
        path: Its run folder, its model folder, or a pretrained name such as "lenet5-mnist". A backbone to
            fine-tune is "timm/NAME", "torchvision/NAME", "hf-hub:OWNER/NAME" or a timm folder.
        module: Its class, if the architecture is your own. A saved model names no code.

    Example:
        >>> zoo.load("runs/homes").predict(frame)
    """
    if names_backbone(path):
        with seeded():
            return resolve_name(PRETRAINED_BACKBONE).named(path)
    folder = storage.model_folder(path)
    with (
        storage.reporting_damage(folder),
        seeded(),
    ):  # new networks draw weights, but not from the caller's stream
        state = storage.read(folder, module)
        schema = Schema.from_dict(state.description["schema"])
        kind = KINDS[_saved_kind(state.description["kind"], schema)]
        reader: Reader = resolve_name(kind.reader)(schema, state.description["missing_values"])
        restores = state.description["kind"] == "restoration"
        without_target = RESTORATION_PREDICTOR if restores else UNSUPERVISED_PREDICTOR
        predictor_class: type[Predictor] = resolve_name(kind.predictor if schema.targets else without_target)
        return predictor_class.from_state(state, reader)


def names_backbone(path: str | Path) -> bool:
    """Say whether this is the name or the folder of published weights. A saved model there comes first."""
    folder = Path(path).expanduser()
    if any((place / "model.json").is_file() for place in (folder, folder / "model")):
        return False
    has_prefix = folder.as_posix().startswith(("timm/", "torchvision/", "hf-hub:", "local-dir:"))
    return has_prefix or (folder / "config.json").is_file()


def _saved_kind(saved_kind: str, schema: Schema) -> str:
    """Format 1 calls every model of separate examples "rows" or "codes"; its schema tells them apart."""
    if saved_kind in KINDS:
        return saved_kind
    return "images" if schema.image else "sequences" if schema.order else "table"
