"""The keys that settings are changed by, and the answer to a mistyped one."""

import re
from dataclasses import fields

from zoo._utils.merging import STAGE_PARTS
from zoo.errors import ZooError, suggestion
from zoo.settings import Data, Evaluation, Settings, Stage

GROUPS = ("recipe", "data", "model", "optimizer", "trainer", "logger", "kind", "finetune", "training")
# These hold the names of users' files, columns and labels.
TEXT = {"out", "source", "eval.fold_column", "data.path", "data.test_path", "data.positive", "data.time"}
TEXT |= {"data.id", "data.sheet", "data.separator", "data.decimal", "data.date_format", "data.target"}
TEXT |= {"data.clean_path", "data.unlabelled_path", "data.weight"}
LISTS = {
    "data.features",
    "data.drop",
    "data.categorical",
    "data.text",
    "data.log",
    "data.missing_values",
    "data.not_missing",
}
BY_NAME = re.compile(r"(data\.ordered|stages\.\w+\.class_weight)\.(.+)", re.DOTALL)


def takes_list(key: str) -> bool:
    """Return whether the key holds a list of names, for which one name alone may stand."""
    return key in LISTS or bool(re.fullmatch(r"stages\.\w+\.freeze|data\.ordered\..+", key, re.DOTALL))


def key_path(key: str) -> list[str]:
    """Split a key at its dots, except those inside the name of a column or a label."""
    by_name = BY_NAME.fullmatch(key)
    return [*by_name[1].split("."), by_name[2]] if by_name else key.split(".")


def check_key(key: str) -> None:
    """Refuse an unknown key. A model's or a trainer's arguments are checked later, against its class."""
    if key in GROUPS or key.startswith(("model.", "trainer.", "hydra.", "hydra/")) or BY_NAME.fullmatch(key):
        return
    stage = key.split(".")[1] if key.startswith("stages.") else "train"
    sections = {"": Settings, "data.": Data, "eval.": Evaluation, f"stages.{stage}.": Stage}
    valid = [prefix + setting.name for prefix, section in sections.items() for setting in fields(section)]
    mappings = "|".join([*STAGE_PARTS, "augment", "momentum_schedule"])
    if key in valid or re.fullmatch(rf"stages\.\w+(\.({mappings})\.[\w.]+)?", key):
        return
    valid += [*GROUPS, "stages.train.optimizer.lr", "model.hidden_sizes", "model.activation", "model.dropout"]
    same_ending = [name for name in valid if name.endswith("." + key.split(".")[-1])]
    hint = f"Did you mean {' or '.join(map(repr, same_ending))}?" if same_ending else suggestion(key, valid)
    raise ZooError(f"Unknown key {key!r}. {hint}")
