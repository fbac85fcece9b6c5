"""Every setting of a run, with the defaults that Python and the terminal share.

The text under each field is its entry in docs/settings.md, which `scripts/write_settings_page.py` writes.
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
# Persistent chains answer each step late. With momentum, the weights overshoot before they have.
BETAS_FOR_CHAINS = (0.0, 0.95)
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
    """The sheet of a workbook to read. It is needed only if several sheets hold data."""
    encoding: str = "utf-8"
    """The encoding of a text file that has no byte-order mark."""
    separator: str | None = None
    """A character, or `tab`, `semicolon`, `pipe`, `comma` or `space`. If unset, it is inferred."""
    header: bool = True
    """Whether a row names the columns. If not, they are `column_1`, `column_2` and so on."""
    decimal: str | None = None
    """The decimal mark: `point` or `comma`. If unset, it is inferred."""
    date_format: str | None = None
    """`day_first`, `month_first` or a strftime pattern. If unset, it is inferred."""
    first_year: int | None = None
    """The earliest year that two digits can mean. If unset, such years must lie from 1970 to 2039."""
    missing_values: list[str] = field(default_factory=list)
    """Further spellings of a missing value, such as `[-999,unknown]`."""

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

    kind: str = "table"
    """The kind of data. The recipe or the group `kind` sets it."""
    name: str | None = None
    """One of the zoo's data sets. It is used if there is no `data.path`."""
    path: str | None = None
    """Your table file, or your folder of images."""
    test_path: str | None = None
    """A file or folder to score on, in place of cross-validation."""
    target: Any = None
    """The column to predict, or a list of numeric columns."""
    task: str | None = None
    """`regression` or `classification`. If unset, it is inferred from the target."""
    positive: str | None = None
    """The positive one of two classes. If unset, it is a label such as `1`, `yes` or `true`, or else the
    rarer one. See docs/classes.md."""
    weight: str | None = None
    """The column that says how much each row counts in fitting and scoring. See docs/weights.md."""
    features: list[str] = field(default_factory=list)
    """The only columns to use as inputs. For a series, these are the covariates."""
    drop: list[str] = field(default_factory=list)
    """Columns to leave out."""
    categorical: list[str] = field(default_factory=list)
    """Columns to treat as categories."""
    ordered: dict[str, list[str]] = field(default_factory=dict)
    """The levels of a category in their order, as in `data.ordered.size=[S,M,L]`."""
    text: list[str] = field(default_factory=list)
    """Columns to read as words, besides those that look like text. See docs/text.md."""
    case_sensitive: bool = False
    """Whether `red` and `Red` are different labels."""
    not_missing: list[str] = field(default_factory=list)
    """Words such as `NA` that are categories or classes in this file, and not missing values."""
    log: list[str] = field(default_factory=list)
    """Inputs and targets to take logs of."""
    missing: str = "impute"
    """`impute` fills in a missing input, and `drop` leaves its row out."""
    wild_cells: str = "missing"
    """With `missing`, a number far from all others counts as missing in training, and is clipped in new rows.
    `keep` uses it as it is. See docs/tables.md#wild-cells and docs/series.md#gaps-and-wild-values."""
    non_negative: bool | None = None
    """Whether predictions are clipped at zero. If unset, it is inferred from the target."""
    scaling: str = "auto"
    """How inputs are scaled: `standard`, `robust`, `min_max`, `joint_min_max`, `root_sum_squares`,
    `max_plus_one` or `none`; for images, `standard`, `min_max` or `binary`. `auto` is `standard`, unless the
    model's units need values from 0 to 1."""
    target_scaling: str = "standard"
    """How a numeric target is scaled: `standard`, or another value of `data.scaling`."""
    train_size: int | None = None
    """How many training rows keep their label. `eval.seed` draws them. If unset, all do."""
    image_size: Any = None
    """Pixels a side, or `[height,width]`. If unset, small images of one size keep it, and others become 32 ×
    32."""
    colour: bool | None = None
    """Whether images are read in colour. If unset, they are if any image has colour."""
    crop: bool | None = None
    """Whether to keep each image's centre, in place of squeezing the whole image. If unset, only a backbone
    crops, as it did in its own training."""
    ink: bool | None = None
    """Whether to bring each image to MNIST's form: one light symbol, centred on black. If unset, it is off,
    but fine-tuning follows the source if the images are ink on paper. See docs/images.md#scans."""
    unlabelled_path: str | None = None
    """A folder of further images, which have no label. See docs/few-labels.md#images."""
    clean_path: str | None = None
    """A folder of clean images, of which `data.path` holds spoiled versions. See
    docs/reconstructing.md#restoring-images."""
    time: str | None = None
    """The column that orders the rows in time. If unset, a series uses its only column of times. Setting it
    for a table scores it forward in time. See docs/splits.md."""
    id: str | None = None
    """The column that says which series, sequence or subject a row belongs to."""
    window: int | None = None
    """The steps that a recurrent network reads for one answer. If unset, it is 4 for a series and 16 for
    sequences."""
    season: Any = None
    """The steps in a cycle, or a list of cycles; 1 for none. If unset, it is inferred."""
    lags: int | None = None
    """The past values that the network reads at each step. If unset, the season and the length decide."""
    auto_log: bool = True
    """Whether to take logs of the targets where that suits them. `data.log` takes them in any case."""
    decompose: bool = True
    """Whether the season, trend and level are removed before the network reads a series."""
    aggregate: str | None = None
    """`sum` or `mean` combines rows that have the same time. If unset, such rows are an error."""
    gaps: str | None = None
    """What a step with no row is: `missing` or `zero`. If unset, it is missing, but the run stops if it may
    be zero. See docs/series.md#gaps-and-wild-values."""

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

    folds: Any = 5
    """The number of folds. `loo` is leave-one-out, and 0 trains without scoring. For images, 1 is a single
    split. For a series, it is the number of refits in the backtest."""
    split: str = "auto"
    """Which rows stay together: `auto`, `random`, `group` or `time`. See docs/splits.md."""
    repeats: int = 1
    """How many times cross-validation runs, with new folds each time."""
    fold_column: str | None = None
    """A column that gives each row's fold, or marks it `train` or `test`."""
    holdout: float | None = None
    """Scores on one held-out part: a share of the rows or, from 1, their number."""
    seed: int = 0
    """The seed of the folds. It is separate from `seed`, so that runs are compared on the same folds."""
    metric: str | None = None
    """The metric that the verdict and a sweep's ranking use. If unset, the task decides."""
    false_positive_rate: float = 0.05
    """The rate of false positives at which the detection rate is reported."""
    threshold: Any = "auto"
    """The probability from which the positive class is predicted, or a metric to choose it by. `auto` is 0.5,
    or the best for F1 if a class is rare. See docs/classes.md#choosing-the-decision."""
    miss_cost: float | None = None
    """The cost of missing a positive example. It is 1 if only the other cost is given."""
    false_alarm_cost: float | None = None
    """The cost of a false alarm. It is 1 if only the other cost is given."""
    horizon: int | None = None
    """The steps ahead that the backtest forecasts. If unset, it is one season, or 12."""
    coverage: float = 0.95
    """The share of values that a prediction interval should hold. With 0, a table gets no intervals. See
    docs/intervals.md."""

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

    task: str | None = None
    """The objective: `supervised`, `semi_supervised`, `reconstruction`, `energy` or `forecast`. If unset, the
    model and the data decide."""
    layerwise: bool = False
    """Whether to pretrain one layer at a time, without labels. Such stages run first."""
    epochs: int | None = None
    """Passes over the training rows. If unset, training takes 768 steps for up to 1,000 rows. That grows with
    the square root of the rows, and with the fourth root from 100,000."""
    budget: float = 1.0
    """Multiplies the number of steps when `epochs` is unset."""
    batch_size: Any = None
    """A number of rows, or `full`. If unset, it is from 80 to 640, by the number of rows."""
    optimizer: dict[str, Any] = field(default_factory=dict)
    """The optimiser's `name` and arguments. Arguments without a name change the default optimiser. See
    docs/training.md#optimisers."""
    schedule: dict[str, Any] = field(default_factory=dict)
    """The learning-rate schedule's `name` and arguments: `warm_cosine`, `warm_linear`, `constant` or one of
    torch's."""
    momentum_schedule: dict[int, float] = field(default_factory=dict)
    """The momentum from each epoch on, such as `{1:0.5,10:0.9}`."""
    loss: str | None = None
    """If unset, it is squared error for numbers and cross-entropy for classes. See
    docs/training.md#losses."""
    temperature: float = 1.0
    """The temperature of the softmax."""
    weight_decay: float = 0.2
    """The weight of an L2 penalty. It is added to the loss summed over the rows, so it matters less with more
    rows. Up to ten rows of one group count as one."""
    lasso: float | None = None
    """The weight of an L1 penalty on an MLP's input scales, or on the coefficients of `model=linear`. If
    unset, it is 0.3 for an MLP with ramps, and otherwise 0."""
    label_smoothing: float = 0.02
    """The share of each label that is spread over all the classes. The default is turned off if a class is
    rare."""
    class_weight: Any = None
    """`balanced`, or a weight for a label, as in `class_weight.yes=3`. It changes the decision, and not the
    probabilities. See docs/classes.md#choosing-the-decision."""
    clip_value: float | None = None
    """The limit of each element of the gradient."""
    clip_norm: float | None = None
    """The limit of the gradient's norm."""
    validation: float = 0.2
    """The share of a member's training rows that is set aside to pick its best epoch. With 0, the last epoch
    is kept."""
    averaging: float = 0.0
    """Validates and keeps a running mean of the weights, over about this share of the steps so far. A
    full-batch optimiser does not use it."""
    patience: int | None = None
    """Stops training after this many epochs with no gain on the validation rows."""
    gradient_threshold: float | None = None
    """Stops training once no element of the gradient is larger than this."""
    augment: dict[str, Any] = field(default_factory=dict)
    """Random changes to each training image. See docs/images.md#augmentation."""
    focus: float = 0.0
    """For classes: the share of each epoch's examples that is drawn by difficulty. See
    docs/training.md#hard-examples."""
    freeze: list[str] = field(default_factory=list)
    """Layers that do not train. `body` is all but the head. See docs/finetuning.md#how-much-changes."""
    body_rate: float = 1.0
    """Multiplies the learning rate of all layers but the head."""
    anchored: bool = False
    """Whether weight decay pulls towards the weights that the stage starts from, in place of zero."""
    trial: bool = False
    """For a backbone: whether the fine-tuned body is kept only if it beats the head alone. `recipe=photos`
    turns it on. See docs/photos.md#training."""
    bfloat16: bool = False
    """Whether to multiply in bfloat16 on a processor that has it. It applies to convolutional networks, to
    large RBMs of binary units, and to the hidden layers of networks that train together, but not under a
    full-batch optimiser or a `trainer.precision`."""
    balanced_sample: bool = False
    """Whether each member trains on its own sample, with equally many rows of each class."""
    noise: dict[str, Any] = field(default_factory=dict)
    """For `reconstruction`: the `name` and arguments of what corrupts the inputs. See
    docs/pretraining.md#autoencoders."""
    sparsity: float | None = None
    """For `reconstruction`: the mean activation that the code units should have."""
    sparsity_weight: float = 1.0
    """The weight of the penalty for missing `sparsity`."""
    sampler: dict[str, Any] = field(default_factory=dict)
    """For `energy`: the sampler's `name` and arguments. If unset, it is CD-1. See
    docs/pretraining.md#boltzmann-machines."""
    top_sampler: dict[str, Any] = field(default_factory=dict)
    """Another sampler for the top layer of a deep belief network."""
    unlabelled_batch_size: int = 128
    """For `semi_supervised`: the examples that are perturbed in each step. See
    docs/few-labels.md#settings."""
    radius: float | None = None
    """For `semi_supervised`: the perturbation's length, as a share of the examples' root mean square distance
    from their mean. If unset, it is 0.18 for images and 0.1 for tables."""
    consistency_weight: float = 1.0
    """For `semi_supervised`: the weight of the divergence between the answers before and after the
    perturbation."""
    sharpening: float = 1.0
    """For `semi_supervised`: multiplies the logits that a perturbed example should keep."""
    balance_weight: float = 0.0
    """For `semi_supervised`: the weight of a penalty that keeps the predicted classes as common as they are
    among the labels."""

    def __post_init__(self) -> None:
        for key in STAGE_PARTS:
            setattr(self, key, with_name(key, getattr(self, key)))
        if not self.optimizer.get("name"):
            has_chains = str(self.sampler.get("name", "cd")).lower() != "cd"
            default = DEFAULT_OPTIMIZER | ({"betas": [*BETAS_FOR_CHAINS]} if has_chains else {})
            self.optimizer = default | self.optimizer | {"name": default["name"]}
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

    Example:
        >>> Settings(data=Data(kind="series", target="units")).model["name"]
        'elman'
        >>> list(Settings(model={"name": "dbn", "hidden_sizes": [32, 16]}).stages)
        ['pretrain', 'train']
    """

    out: str | None = None
    """The run folder. If unset, it is a new folder in `runs/`. An existing run is never overwritten."""
    source: str | None = None
    """A saved model or a backbone to start from. `zoo finetune` sets it. See docs/finetuning.md."""
    seed: int = 0
    """The seed of the weights and the batches. The same seed, machine and number of threads give the same
    result."""
    members: int | None = _BY_KIND_AND_MODEL
    """How many networks are trained and averaged. If unset, a table gets 5, or 2 from 50,000 rows."""
    data: Data = field(default_factory=Data)
    """The data, and how it is prepared."""
    eval: Evaluation = _BY_KIND_AND_MODEL
    """How the model is scored."""
    model: dict[str, Any] = _BY_KIND_AND_MODEL
    """The model's `name` and its module's arguments, such as `model.hidden_sizes`. Arguments without a name
    change the default model. `model.name` or `model._target_` may name a class of yours. See
    docs/models.md."""
    stages: dict[str, Stage] = _BY_KIND_AND_MODEL
    """The stages of training by name, in their order."""
    trainer: dict[str, Any] = field(default_factory=dict)
    """Arguments of Lightning's `Trainer`, such as `trainer.devices`. If unset, a run uses one CPU device."""
    blend: Any = _BY_KIND_AND_MODEL
    """Other models that are averaged with `model`, each a name or a name with arguments. Naming a `model`
    empties it. See docs/blend.md."""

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
