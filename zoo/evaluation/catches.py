"""What a classifier catches and what it raises in vain, as counts in a sentence."""

import numpy as np

from zoo.data.schema import Schema
from zoo.errors import counted

MOST_CLASSES = 3  # that get a sentence


def catches(table: np.ndarray, schema: Schema, rare: list[int]) -> list[str]:
    """Return a sentence for each of the `rare` classes that is caught least, or else for the positive class.

    `table` counts the predictions, (predicted class, observed class).
    """
    classes = rare or ([schema.positive] if len(schema.labels) == 2 else [])
    classes = sorted((k for k in classes if table[:, k].any()), key=lambda k: table[k, k] / table[:, k].sum())
    sentences = []
    for k in classes[:MOST_CLASSES]:
        hits, n_observed, n_alarms = (round(count.sum()) for count in (table[k, k], table[:, k], table[k]))
        n_false = n_alarms - hits
        alarms = f"{n_false:,} of its {counted(n_alarms, 'alarm')} {'is' if n_false == 1 else 'are'} false"
        sentences.append(
            f"It catches {hits:,} of {counted(n_observed, f'{schema.labels[k]!r} {schema.example}')}; "
            f"{alarms if n_alarms else 'it raises no alarm'}."
        )
    return sentences
