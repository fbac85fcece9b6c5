"""Every setting of a run, with the default that Python and the terminal share. See docs/settings.md."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from zoo.errors import ZooError, choose

# Chosen on other folds and other tables than the ones they are scored on: see docs/benchmarks.md.
DEFAULT_MODEL = {
    "name": "mlp",
    "hidden_sizes": [64, 64, 64],
    "activation": "silu",
    "input_clip": 3.0,
    "input_scale": True,
    "skip": True,
}
DEFAULT_OPTIMIZER = {"name": "Adam", "lr": 0.02, "betas": [0.9, 0.95]}
DEFAULT_SCHEDULE = {"name": "warm_cosine"}


def _require(holds: bool, key: str, value: object, expected: str) -> None:
    if not holds:
        raise ZooError(f"{key} must be {expected}; got {value!r}.")


def _is_count(value: object, least: int = 1) -> bool:
    return type(value) is int and value >= least


@dataclass
class FileFormat:
    """How a file is spelled. What is None is worked out from the file, or refused if it is ambiguous."""

    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    header: bool = True
    decimal: str | None = None
    date_format: str | None = None
    missing_values: list[str] = field(default_factory=list)


@dataclass
class Data(FileFormat):
    name: str | None = None  # a data set of the zoo's; `path` takes precedence
    path: str | None = None
    test_path: str | None = None
    target: Any = None  # a column, or a list of them
    task: str | None = None
    positive: str | None = None
    features: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    ordered: dict[str, list[str]] = field(default_factory=dict)
    case_sensitive: bool = False
    log: list[str] = field(default_factory=list)
    missing: str = "impute"
    scaling: str = "standard"
    target_scaling: str = "standard"

    def __post_init__(self) -> None:
        self.missing = choose("data.missing", self.missing, {"impute": "impute", "drop": "drop"})


@dataclass
class Evaluation:
    folds: Any = 5  # a number, or "loo"
    repeats: int = 1
    fold_column: str | None = None
    holdout: float | None = None
    seed: int = 0  # apart from the run's seed, so that runs are compared on the same folds
    metric: str | None = None  # the one that the verdict rests on
    false_positive_rate: float = 0.05  # at which the detection rate is given

    def __post_init__(self) -> None:
        is_valid = self.folds in ("loo", 0) or _is_count(self.folds, 2)
        _require(is_valid, "eval.folds", self.folds, "2 or more, loo, or 0 to train without scoring")
        _require(_is_count(self.repeats), "eval.repeats", self.repeats, "1 or more")
        _require(
            self.holdout is None or 0 < self.holdout < 1, "eval.holdout", self.holdout, "between 0 and 1"
        )
        rate = self.false_positive_rate
        _require(0 <= rate < 1, "eval.false_positive_rate", rate, "at least 0 and under 1")
        _require(_is_count(self.seed, 0), "eval.seed", self.seed, "a whole number, 0 or more")


@dataclass
class Stage:
    """One fit. Each stage starts from the weights that the one before it left."""

    epochs: int | None = None  # None: a budget of steps that suits the number of rows
    batch_size: Any = None  # a number, or "full"; None: by the number of rows
    optimizer: dict[str, Any] = field(default_factory=dict)  # without a name, changes to DEFAULT_OPTIMIZER
    schedule: dict[str, Any] = field(default_factory=dict)  # likewise
    momentum_schedule: dict[int, float] = field(default_factory=dict)  # the momentum from each epoch on
    loss: str | None = None  # None: squared error for numbers, cross-entropy for classes
    temperature: float = 1.0
    weight_decay: float = 0.2
    label_smoothing: float = 0.02
    class_weight: Any = None  # "balanced", or a weight for each label
    clip_value: float | None = None
    clip_norm: float | None = None
    validation: float = 0.2  # the share of its training rows that picks a member's best epoch
    patience: int | None = None
    gradient_threshold: float | None = None  # stop once no gradient is larger

    def __post_init__(self) -> None:
        if "name" not in self.optimizer:
            self.optimizer = DEFAULT_OPTIMIZER | self.optimizer
        if "name" not in self.schedule:
            self.schedule = DEFAULT_SCHEDULE | self.schedule
        for key in ("epochs", "patience"):
            value = getattr(self, key)
            _require(value is None or _is_count(value), f"A stage's {key}", value, "1 or more")
        for key in ("clip_value", "clip_norm", "temperature", "gradient_threshold"):
            value = getattr(self, key)
            _require(value is None or value > 0, f"A stage's {key}", value, "positive")
        for key in ("validation", "label_smoothing"):
            value = getattr(self, key)
            _require(0 <= value < 1, f"A stage's {key}", value, "at least 0 and under 1")
        is_valid = self.batch_size in (None, "full") or _is_count(self.batch_size)
        _require(is_valid, "A stage's batch_size", self.batch_size, "1 or more, or full")
        _require(self.weight_decay >= 0, "A stage's weight_decay", self.weight_decay, "0 or more")
        if self.patience and not self.validation:
            raise ZooError("A stage's patience needs validation rows to watch; set its validation to 0.2.")
        for epoch, momentum in self.momentum_schedule.items():
            is_valid = _is_count(epoch) and 0 <= momentum < 1
            _require(is_valid, "A momentum_schedule", self.momentum_schedule, "like {1:0.5,10:0.9}")

    def refuse_changes(self, keys: Iterable[str], reason: str) -> None:
        """Refuse settings that would be ignored: those that are neither at their default nor off."""
        default = Stage()
        if changed := [key for key in keys if getattr(self, key) not in (getattr(default, key), 0)]:
            raise ZooError(f"{reason}, so it cannot use the stage's {' or '.join(changed)}.")


@dataclass
class Settings:
    out: str | None = None
    seed: int = 0
    members: int = 5
    data: Data = field(default_factory=Data)
    eval: Evaluation = field(default_factory=Evaluation)
    model: dict[str, Any] = field(default_factory=lambda: dict(DEFAULT_MODEL))
    stages: dict[str, Stage] = field(default_factory=lambda: {"train": Stage()})
    trainer: dict[str, Any] = field(default_factory=dict)  # arguments of Lightning's Trainer

    def __post_init__(self) -> None:
        _require(_is_count(self.members), "members", self.members, "1 or more")
        _require(_is_count(self.seed, 0), "seed", self.seed, "a whole number, 0 or more")
        _require(bool(self.stages), "stages", self.stages, "at least one stage")
