"""Every setting of a run, with the defaults that Python and the terminal share. See docs/settings.md.

The defaults that depend on the kind of data or on the model are in the files of `conf/`.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from zoo._utils.merging import MISSING, STAGE_PARTS, with_name
from zoo.errors import ZooError, choose

# Chosen on other folds and other tables than the ones they are scored on: see docs/benchmarks.md.
DEFAULT_OPTIMIZER = {"name": "Adam", "lr": 0.02, "betas": [0.9, 0.95]}
DEFAULT_SCHEDULE = {"name": "warm_cosine"}
SPLITS = ("auto", "random", "group", "time")
THRESHOLDS = ("auto", "f1", "balanced_accuracy", "accuracy", "kappa")
TASKS = ("supervised", "semi_supervised", "reconstruction", "energy", "forecast")

# The keys that only some kinds of data use. For another kind they are refused, not ignored.
_FOR_EXAMPLES = {"data.positive", "data.test_path", "data.train_size", "eval.repeats", "eval.split"}
_FOR_EXAMPLES |= {"eval.threshold", "eval.miss_cost", "eval.false_alarm_cost"}
_FOR_TARGETS = {"data.task", "data.target_scaling", "data.non_negative", "eval.fold_column"}
_FOR_COLUMNS = {"data.target", "data.features", "data.drop", "data.categorical", "data.ordered", "data.log"}
_FOR_ORDER = {"data.time", "data.id", "data.window"}
_FOR_FORECASTS = {"data.season", "data.lags", "data.auto_log", "data.decompose", "data.aggregate"}
_FOR_FORECASTS |= {"data.gaps", "data.wild_cells"}
KEYS_OF = {
    "table": _FOR_EXAMPLES
    | _FOR_TARGETS
    | _FOR_COLUMNS
    | {
        "data.missing",
        "data.wild_cells",
        "data.id",
        "data.time",
        "eval.coverage",
        "data.weight",
        "data.text",
    },
    "sequences": _FOR_EXAMPLES | _FOR_TARGETS | _FOR_COLUMNS | _FOR_ORDER,
    "series": _FOR_COLUMNS | _FOR_ORDER | _FOR_FORECASTS | {"eval.horizon", "eval.coverage"},
    "images": _FOR_EXAMPLES
    | {"data.image_size", "data.colour", "data.crop", "data.ink", "data.unlabelled_path", "data.clean_path"},
    "simulated": set(),
}
KINDS = tuple(KEYS_OF)
_BY_KIND_AND_MODEL: Any = MISSING  # the default of a setting that is looked up in the files of conf/


def _require(holds: bool, key: str, value: object, expected: str) -> None:
    if not holds:
        raise ZooError(f"{key} must be {expected}; got {value!r}.")


def _is_count(value: object, least: int = 1) -> bool:
    return type(value) is int and value >= least


@dataclass
class FileFormat:
    """How a file is written. What is None is worked out from the file, or refused if it is ambiguous.

    Example:
        >>> FileFormat(separator="semicolon", decimal="comma", date_format="day_first")
    """

    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    header: bool = True
    decimal: str | None = None
    date_format: str | None = None
    first_year: int | None = None  # the earliest that a year of two digits can mean
    missing_values: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        is_valid = self.first_year is None or 1000 <= self.first_year <= 2900
        _require(is_valid, "data.first_year", self.first_year, "a year such as 1930")


@dataclass
class Data(FileFormat):
    """Where the data is, what its columns mean, and how they are prepared: the keys under `data.`.

    Example:
        >>> Data(path="homes.csv", target="price", drop=["agent"])
        >>> Data(kind="series", path="sales.csv", time="month", target="units")
    """

    kind: str = "table"  # or series, sequences or images: the recipes of those names set it
    name: str | None = None  # a data set of the zoo's; `path` takes precedence
    path: str | None = None
    test_path: str | None = None
    target: Any = None  # a column, or a list of them
    task: str | None = None
    positive: str | None = None
    weight: str | None = None  # of a table: the column that says how much each row counts
    features: list[str] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    ordered: dict[str, list[str]] = field(default_factory=dict)
    text: list[str] = field(default_factory=list)  # columns to read as words
    case_sensitive: bool = False
    not_missing: list[str] = field(default_factory=list)  # words such as NA that are categories here
    log: list[str] = field(default_factory=list)
    missing: str = "impute"
    wild_cells: str = "missing"  # what a number far from all others counts as; or "keep"
    non_negative: bool | None = None  # whether predictions stop at zero; None: if the target seems to
    scaling: str = "auto"  # standard, unless the model's units need values from 0 to 1
    target_scaling: str = "standard"
    train_size: int | None = None  # how many of the training rows keep their label
    # For images:
    image_size: Any = None  # pixels a side, or [height, width]; None: as they are if small and alike
    colour: bool | None = None  # None: if any image has colour
    crop: bool | None = None  # keep the centre, or squeeze the whole; None: crop only for a backbone
    ink: bool | None = None  # bring each image to MNIST's form: one light symbol, centred on black
    unlabelled_path: str | None = None  # a folder of further images, which have no label
    clean_path: str | None = None  # the clean images, of which those under `path` are spoiled versions
    # For all but images:
    time: str | None = None  # the column that says when a row was
    id: str | None = None  # the column that says whose row it is: its subject, series or sequence
    # For series and sequences:
    window: int | None = None  # the steps that a recurrent network reads for one answer
    # For series:
    season: Any = None  # steps in a cycle, or a list of them; 1 for none; None: inferred
    lags: int | None = None
    auto_log: bool = True  # take logs of the targets where they suit; `log` takes them in any case
    decompose: bool = True  # whether season, trend and level are taken out for the network
    aggregate: str | None = None  # how rows with the same time are combined
    gaps: str | None = None  # what an absent step is: "missing" or "zero"; None: missing, unless in doubt

    def __post_init__(self) -> None:
        super().__post_init__()
        self.kind = choose("data.kind", self.kind, {kind: kind for kind in KEYS_OF})
        for key in ("path", "test_path", "unlabelled_path", "clean_path"):
            path = getattr(self, key)
            _require(isinstance(path, str | Path | None), f"data.{key}", type(path).__name__, "a path")
        sides = self.image_size if isinstance(self.image_size, list) else [self.image_size] * 2
        is_valid = self.image_size is None or (
            len(sides) == 2 and all(_is_count(x) and x <= 1024 for x in sides)
        )
        _require(is_valid, "data.image_size", self.image_size, "1 to 1024 pixels a side, or [height,width]")
        for key in ("window", "lags", "train_size"):
            value = getattr(self, key)
            _require(value is None or _is_count(value), f"data.{key}", value, "1 or more")
        seasons = self.season if isinstance(self.season, list) else [self.season or 1]
        is_valid = all(
            type(season) in (int, float) and (season == 1 or 2 <= season < 1e9) for season in seasons
        )
        _require(
            is_valid, "data.season", self.season, "the steps in a cycle, such as 12 or [24,168]; 1 for none"
        )
        if self.aggregate:
            self.aggregate = choose("data.aggregate", self.aggregate, {"sum": "sum", "mean": "mean"})
        if self.gaps:
            self.gaps = choose("data.gaps", self.gaps, {"missing": "missing", "zero": "zero"})
        self.scaling = self.scaling.lower()
        self.missing = choose("data.missing", self.missing, {"impute": "impute", "drop": "drop"})
        self.wild_cells = choose("data.wild_cells", self.wild_cells, {"missing": "missing", "keep": "keep"})


@dataclass
class Evaluation:
    """How a model is scored: the keys under `eval.`.

    Example:
        >>> Evaluation(folds=10, repeats=2)
        >>> Evaluation(holdout=0.25, metric="accuracy")
    """

    folds: Any = 5  # a number, or "loo"
    split: str = "auto"  # which rows stay together: or "random", "group" or "time"
    repeats: int = 1
    fold_column: str | None = None
    holdout: float | None = None  # a share of the rows or, from 1, their number
    seed: int = 0  # apart from the run's seed, so that runs are compared on the same folds
    metric: str | None = None  # the one that the verdict rests on
    false_positive_rate: float = 0.05  # at which the detection rate is given
    threshold: Any = (
        "auto"  # the probability from which the positive class is predicted, or a metric to choose it
    )
    miss_cost: float | None = None  # of a positive example that is missed; 1 if only the next is given
    false_alarm_cost: float | None = None  # likewise
    horizon: int | None = None  # for series: the steps that are forecast; None: by the season
    coverage: float = 0.95  # the share of values that a prediction interval should hold; 0 gives a table none

    def __post_init__(self) -> None:
        is_valid = self.folds == "loo" or _is_count(self.folds, 0)
        _require(is_valid, "eval.folds", self.folds, "2 or more, loo, or 0 to train without scoring")
        _require(self.horizon is None or _is_count(self.horizon), "eval.horizon", self.horizon, "1 or more")
        _require(0 <= self.coverage < 1, "eval.coverage", self.coverage, "between 0 and 1, such as 0.8")
        self.split = choose("eval.split", self.split, {name: name for name in SPLITS})
        _require(_is_count(self.repeats), "eval.repeats", self.repeats, "1 or more")
        _require(
            self.holdout is None or self.holdout > 0, "eval.holdout", self.holdout, "a share, or a count"
        )
        rate = self.false_positive_rate
        _require(0 <= rate < 1, "eval.false_positive_rate", rate, "at least 0 and under 1")
        is_probability = isinstance(self.threshold, float) and 0 < self.threshold < 1
        expected = f"between 0 and 1, or one of {', '.join(THRESHOLDS)}"
        _require(is_probability or self.threshold in THRESHOLDS, "eval.threshold", self.threshold, expected)
        for key in ("miss_cost", "false_alarm_cost"):
            cost = getattr(self, key)
            _require(cost is None or 0 < cost < float("inf"), f"eval.{key}", cost, "positive")
        _require(_is_count(self.seed, 0), "eval.seed", self.seed, "a whole number, 0 or more")


@dataclass
class Stage:
    """One round of training, which starts from the weights that the stage before it left.

    Its fields are the keys under `stages.NAME.`. An optimiser, a schedule, noise or a sampler is a `name`
    and that class's arguments. The name may be an import path, and may be given as `_target_`.

    Example:
        >>> Stage(epochs=50, optimizer={"name": "SGD", "lr": 0.05, "momentum": 0.9})
    """

    task: str | None = None  # one of TASKS; None: by the model and the data
    layerwise: bool = False  # pretrain one layer at a time, without labels; such stages run first
    epochs: int | None = None  # None: a budget of steps that suits the number of rows
    budget: float = 1.0  # multiplies that budget
    batch_size: Any = None  # a number, or "full"; None: by the number of rows
    optimizer: dict[str, Any] = field(default_factory=dict)  # without a name, changes to DEFAULT_OPTIMIZER
    schedule: dict[str, Any] = field(default_factory=dict)  # likewise
    momentum_schedule: dict[int, float] = field(default_factory=dict)  # the momentum from each epoch on
    loss: str | None = None  # None: squared error for numbers, cross-entropy for classes
    temperature: float = 1.0
    weight_decay: float = 0.2
    lasso: float | None = None  # the weight of the inputs' absolute scales; None: 0.3 for an MLP with ramps
    label_smoothing: float = 0.02
    class_weight: Any = None  # "balanced", or a weight for each label
    clip_value: float | None = None
    clip_norm: float | None = None
    validation: float = 0.2  # the share of its training rows that picks a member's best epoch
    averaging: float = 0.0  # the weights that count are a mean over about this share of the steps so far
    patience: int | None = None
    gradient_threshold: float | None = None  # stop once no gradient is larger
    augment: dict[str, Any] = field(default_factory=dict)  # of images: see `Augmentation`
    focus: float = 0.0  # the share of the draws that goes to examples by how hard they are
    freeze: list[str] = field(default_factory=list)  # layers that do not train; "body" is all but the head
    body_rate: float = 1.0  # multiplies the learning rate of all but the head
    anchored: bool = False  # weight decay draws towards the weights that the stage starts from, not zero
    trial: bool = False  # of a backbone: keep the training only if it beats the head alone
    bfloat16: bool = False  # whether hidden layers multiply in it, where the processor has it
    balanced_sample: bool = False  # each member trains on its own draw of equally many rows of each class
    # For reconstruction:
    noise: dict[str, Any] = field(default_factory=dict)  # a corruption's name and arguments
    sparsity: float | None = None  # the mean activation that the code units should have
    sparsity_weight: float = 1.0
    # For energy:
    sampler: dict[str, Any] = field(default_factory=dict)  # a sampler's name and arguments; CD-1 by default
    top_sampler: dict[str, Any] = field(default_factory=dict)  # another for a DBN's top layer
    # For semi_supervised:
    unlabelled_batch_size: int = 128
    radius: float | None = None  # of the adversarial step, in the inputs' spreads; None: by the kind
    consistency_weight: float = 1.0
    sharpening: float = 1.0  # multiplies the logits that a moved row should keep
    balance_weight: float = 0.0  # of the penalty that keeps the predicted classes as common as the labels'

    def __post_init__(self) -> None:
        for key in STAGE_PARTS:
            setattr(self, key, with_name(key, getattr(self, key)))
        if not self.optimizer.get("name"):
            self.optimizer = DEFAULT_OPTIMIZER | self.optimizer | {"name": DEFAULT_OPTIMIZER["name"]}
        if "name" not in self.schedule:
            self.schedule = DEFAULT_SCHEDULE | self.schedule
        for key in ("epochs", "patience"):
            value = getattr(self, key)
            _require(value is None or _is_count(value), f"A stage's {key}", value, "1 or more")
        for key in ("budget", "body_rate", "clip_value", "clip_norm", "temperature", "gradient_threshold"):
            value = getattr(self, key)
            _require(value is None or value > 0, f"A stage's {key}", value, "positive")
        for key in ("validation", "label_smoothing", "averaging", "focus"):
            value = getattr(self, key)
            _require(0 <= value < 1, f"A stage's {key}", value, "at least 0 and under 1")
        is_valid = self.batch_size in (None, "full") or _is_count(self.batch_size)
        _require(is_valid, "A stage's batch_size", self.batch_size, "1 or more, or full")
        _require(self.weight_decay >= 0, "A stage's weight_decay", self.weight_decay, "0 or more")
        _require((self.lasso or 0) >= 0, "A stage's lasso", self.lasso, "0 or more")
        _require(self.task in (None, *TASKS), "A stage's task", self.task, f"one of {', '.join(TASKS)}")
        _require(
            self.sparsity is None or 0 < self.sparsity < 1,
            "A stage's sparsity",
            self.sparsity,
            "between 0 and 1",
        )
        _require(self.sparsity_weight >= 0, "A stage's sparsity_weight", self.sparsity_weight, "0 or more")
        size = self.unlabelled_batch_size
        _require(_is_count(size, 2), "A stage's unlabelled_batch_size", size, "2 or more")
        _require(
            self.radius is None or 0 < self.radius < math.inf, "A stage's radius", self.radius, "positive"
        )
        for key, least in (("consistency_weight", 0), ("sharpening", 1), ("balance_weight", 0)):
            value = getattr(self, key)
            _require(least <= value < math.inf, f"A stage's {key}", value, f"{least} or more")
        if self.patience and not self.validation:
            raise ZooError("A stage's patience needs validation rows to watch; set its validation to 0.2.")
        for epoch, momentum in self.momentum_schedule.items():
            is_valid = _is_count(epoch) and 0 <= momentum < 1
            _require(is_valid, "A momentum_schedule", self.momentum_schedule, "like {1:0.5,10:0.9}")

    @property
    def is_supervised(self) -> bool:
        """Whether the stage learns from labels. A stage whose task is not yet resolved counts as such."""
        return self.task in (None, "supervised", "semi_supervised", "forecast")

    @property
    def is_semi_supervised(self) -> bool:
        """Whether it learns from labelled and unlabelled rows together."""
        return self.task == "semi_supervised"

    @property
    def augments(self) -> bool:
        """Whether it changes its images at random. Two keys only say how the others act."""
        return any(value for key, value in self.augment.items() if key not in ("smoothness", "spared"))

    def refuse_changes(self, keys: Iterable[str], reason: str) -> None:
        """Refuse settings that would be ignored: those that are neither at their default nor off."""
        default = Stage()
        if changed := [key for key in keys if getattr(self, key) not in (getattr(default, key), 0)]:
            raise ZooError(f"{reason}, so it cannot use the stage's {' or '.join(changed)}.")


@dataclass
class Settings:
    """Everything that decides a run. `zoo.config.load_settings` makes one from a recipe.

    What is left out of `members`, `eval`, `model`, `stages` and `blend` is filled in as on the command line,
    by the kind of data and the model's name. What is given is kept as it is.

    Args:
        out: The run folder.
        source: A saved model to fine-tune.
        seed: The seed of the weights and the batches.
        members: How many networks are averaged. With None it is five, or two for a very large table.
        data: The data, and how it is prepared.
        eval: How the model is scored.
        model: The model's `name` and arguments. Without a name, they change the kind's default model.
        blend: Other models that are averaged with that one, each a name or a name and arguments.
        stages: The stages of training by name, in their order. Layer-wise ones always run first.
        trainer: Arguments of Lightning's `Trainer`.

    Example:
        >>> Settings(data=Data(kind="series", target="units")).model["name"]
        'elman'
        >>> list(Settings(model={"name": "dbn", "hidden_sizes": [32, 16]}).stages)
        ['pretrain', 'train']
    """

    out: str | None = None
    source: str | None = None
    seed: int = 0
    members: int | None = _BY_KIND_AND_MODEL
    data: Data = field(default_factory=Data)
    eval: Evaluation = _BY_KIND_AND_MODEL
    model: dict[str, Any] = _BY_KIND_AND_MODEL
    stages: dict[str, Stage] = _BY_KIND_AND_MODEL
    trainer: dict[str, Any] = field(default_factory=dict)
    blend: Any = _BY_KIND_AND_MODEL

    @property
    def last_stage(self) -> Stage:
        """The stage whose weights are scored and saved."""
        return list(self.stages.values())[-1]

    @property
    def is_semi_supervised(self) -> bool:
        """Whether any stage learns from labelled and unlabelled rows together."""
        return any(stage.is_semi_supervised for stage in self.stages.values())

    @property
    def uses_unlabelled(self) -> bool:
        """Whether any stage can use rows that have no label."""
        return self.is_semi_supervised or not all(stage.is_supervised for stage in self.stages.values())

    def __post_init__(self) -> None:
        self._fill_in_defaults()
        others = self.blend if isinstance(self.blend, list | tuple) else [self.blend] if self.blend else []
        _require(all(isinstance(x, str | dict) for x in others), "blend", self.blend, "a list such as [rbf]")
        self.blend = [with_name("blend", x) if isinstance(x, dict) else {"name": x} for x in others]
        if self.blend and self.data.kind not in ("table", "series"):
            raise ZooError(
                f"blend has no meaning for recipe={self.data.kind}. It is for recipe=table or recipe=series."
            )
        _require(self.members is None or _is_count(self.members), "members", self.members, "1 or more")
        _require(_is_count(self.seed, 0), "seed", self.seed, "a whole number, 0 or more")
        _require(bool(self.stages), "stages", self.stages, "at least one stage")
        self.stages = dict(sorted(self.stages.items(), key=lambda item: not item[1].layerwise))
        if self.data.kind != "images" and any(stage.augment for stage in self.stages.values()):
            raise ZooError("A stage's augment is for recipe=images.")
        if self.data.kind != "images" and self.data.ink is False:  # as recipes that 0.1 printed have it
            self.data = replace(self.data, ink=None)
        if self.data.kind == "series":
            _require(
                self.eval.coverage > 0, "eval.coverage", self.eval.coverage, "between 0 and 1, such as 0.8"
            )
        sections: dict[str, Any] = {"data": Data(), "eval": Evaluation()}
        for key in sorted({key for keys in KEYS_OF.values() for key in keys} - KEYS_OF[self.data.kind]):
            section, name = key.split(".")
            if getattr(getattr(self, section), name) != getattr(sections[section], name):
                recipes = " or ".join(f"recipe={kind}" for kind, keys in KEYS_OF.items() if key in keys)
                raise ZooError(f"{key} has no meaning for recipe={self.data.kind}. It is for {recipes}.")

    def _fill_in_defaults(self) -> None:
        """Give what was left out the value that the command line has for this kind of data and model."""
        self.model = {} if self.model is _BY_KIND_AND_MODEL else with_name("model", self.model)
        if "name" in self.model and self.blend is _BY_KIND_AND_MODEL:
            self.blend = []  # a model that is named stands alone
        left_out = [
            key for key in ("members", "eval", "stages", "blend") if getattr(self, key) is _BY_KIND_AND_MODEL
        ]
        if "name" in self.model and not left_out:
            return
        from zoo._utils.config_layers import defaults_for  # here, as applying a saved model needs no Hydra

        values = defaults_for(self.data.kind, self.model)
        if "name" not in self.model:
            self.model = values["model"] | self.model
        defaults = {
            "members": values.get("members"),
            "blend": values.get("blend"),
            "eval": Evaluation(**values.get("eval", {})),
            "stages": {
                name: Stage(**stage) for name, stage in ({"train": {}} | values.get("stages", {})).items()
            },
        }
        for key in left_out:
            setattr(self, key, defaults[key])
