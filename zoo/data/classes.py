"""Which class is the positive one, and which classes are rare."""

import re
from collections.abc import Sequence

import numpy as np

from zoo.io.cells import match_key

RARE = 0.3  # of an even share: with two classes, under 15% of the examples
CLEAR_MINORITY = 0.45  # nearer to a half, a few more rows would swap the positive class
NO = re.compile(r"0(\.0)?|-1(\.0)?|-|no|n|false|non|nein|nee|nej|absent|absence|(.*[\W_])?neg(ative)?")
NEGATED = re.compile(r"(no|not|non)[\W_]")  # such as "no-show", which may well be what is looked for


def default_positive(labels: Sequence[object], counts: np.ndarray) -> int:
    """Return the index of the positive one of two classes, given how many examples each has.

    Where one label is like 0, no or false, the other is positive. Otherwise the rarer class is. If they are
    about equally common it is the second, unless that is the first one negated.
    """
    keys = [match_key(str(label)) for label in labels]
    is_no = [bool(NO.fullmatch(key)) for key in keys]
    if set(keys) == {"f", "t"}:  # on its own, F may as well stand for female
        return keys.index("t")
    if is_no[0] != is_no[1]:
        return is_no.index(False)
    if counts.min() < CLEAR_MINORITY * counts.sum():
        return int(counts.argmin())
    return 0 if NEGATED.match(keys[1]) else 1


def rare_class_indices(classes: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> list[int]:
    """Return the classes that occur among these class indices (examples,) but are rare, the rarest first.

    With `weights` (examples,), a class is rare if its share of the weight is small.
    """
    counts = np.bincount(classes.astype(int), weights, minlength=n_classes)
    fewest_common = RARE * counts.sum() / max(1, int(np.count_nonzero(counts)))
    return [int(k) for k in np.argsort(counts, kind="stable") if 0 < counts[k] < fewest_common]
