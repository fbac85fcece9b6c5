"""What a classifier catches and what it raises in vain, as counts in a sentence."""

import numpy as np

from zoo.data.schema import Schema
from zoo.errors import counted

MOST_CLASSES = 3  # that get a sentence


def catches(table: np.ndarray, schema: Schema, rare: list[int], is_weighted: bool = False) -> list[str]:
    """Return a sentence for each of the `rare` classes that is caught least, or else for the positive class.

    `table` counts the predictions, (predicted class, observed class). If it `is_weighted`, its entries are no
    numbers of rows, so the sentences give shares.
    """
    classes = rare or ([schema.positive] if len(schema.labels) == 2 else [])
    classes = sorted((k for k in classes if table[:, k].any()), key=lambda k: table[k, k] / table[:, k].sum())
    sentences = []
    for k in classes[:MOST_CLASSES]:
        label = repr(str(schema.labels[k]))  # a number needs quotes too, since it follows a count
        if is_weighted:
            caught = f"{table[k, k] / table[:, k].sum():.0%} of the {label} {schema.example}s"
            alarms = table[k].sum()
            in_vain = f"{1 - table[k, k] / alarms:.0%} of its alarms are false" if alarms else _alarms(0, 0)
            sentences.append(f"By weight, it catches {caught}; {in_vain}.")
            continue
        hits, n_observed, n_alarms = (round(count.sum()) for count in (table[k, k], table[:, k], table[k]))
        observed = counted(n_observed, f"{label} {schema.example}")
        sentences.append(f"It catches {hits:,} of {observed}; {_alarms(n_alarms - hits, n_alarms)}.")
    return sentences


def _alarms(n_false: int, n_alarms: int) -> str:
    if not n_alarms:
        return "it raises no alarm"
    if n_alarms == 1:
        return f"its only alarm is {'false' if n_false else 'right'}"
    count = f"{n_false:,}" if n_false else "none"
    return f"{count} of its {n_alarms:,} alarms {'are' if n_false > 1 else 'is'} false"
