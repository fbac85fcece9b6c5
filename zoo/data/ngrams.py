"""Cells of text as rows of whole numbers: their hashed words, pairs of words, and pieces of words."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from scipy.sparse import csr_array

N_BUCKETS = 2**18  # that the n-grams are hashed into
MOST_REPEATS = 63  # of one n-gram in a cell; so an entry stays below 2**24, and is exact in float32
FEWEST_KEPT, AMPLE, MOST_KEPT = 32, 256, 2048  # n-grams of one cell
MOST_ENTRIES = 30_000_000  # of a training table's column
CELLS_AT_ONCE = 5000

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, so each character is one.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # which \w would split a word at
SIGNS = "!?$%£€\u2600-\u27bf\U0001f300-\U0001faff"  # and emoji
WORD = f"[{UNSPACED}{SIGNS}]|(?:[^\\W{UNSPACED}]|[{MARKS}])+"

# The arguments of scikit-learn's HashingVectorizer for each kind of n-gram. A long cell loses the last first.
# Saved models depend on them.
VECTORIZERS: list[dict[str, Any]] = [
    {**kind, "alternate_sign": False, "norm": None}
    for kind in (
        {"token_pattern": WORD, "ngram_range": (1, 1), "n_features": N_BUCKETS},
        {"token_pattern": WORD, "ngram_range": (2, 2), "n_features": N_BUCKETS},
        # With another number of buckets, a word of four letters and the same piece do not share one.
        {"analyzer": "char_wb", "ngram_range": (4, 4), "n_features": N_BUCKETS - 1},
    )
]


def hashed_ngrams(cells: Sequence[str], width: int) -> np.ndarray:
    """Return an entry for each of the first `width` distinct n-grams of each cell, (cells, width).

    An entry is the n-gram's bucket plus `N_BUCKETS` times its count in the cell. Zeros fill the rest.
    """
    cell_numbers, distinct = pd.factorize(np.asarray(cells, dtype=object))
    entries, lengths = np.zeros((len(distinct), width), np.int32), np.zeros(len(distinct), int)
    for start in range(0, len(distinct), CELLS_AT_ONCE):
        batch = np.arange(start, min(start + CELLS_AT_ONCE, len(distinct)))
        for arguments in VECTORIZERS:
            if not len(batch := batch[lengths[batch] < width]):
                break
            counts = _counts(distinct[batch], arguments)
            sizes = np.diff(counts.indptr)
            rows = np.repeat(batch, sizes)
            places = np.arange(counts.nnz) + np.repeat(lengths[batch] - counts.indptr[:-1], sizes)
            values, fits = counts.indices + N_BUCKETS * counts.data.clip(max=MOST_REPEATS), places < width
            entries[rows[fits], places[fits]] = values[fits]
            lengths[batch] += sizes
    return entries[cell_numbers]


def _counts(cells: np.ndarray, arguments: dict[str, Any]) -> "csr_array":
    """Return what a HashingVectorizer with those arguments gives, (cells, buckets).

    Only pairs of words reach across a space. The other n-grams are hashed once for each different word.
    """
    from scipy.sparse import csr_array  # here, since only text needs them
    from sklearn.feature_extraction.text import HashingVectorizer

    vectorizer = HashingVectorizer(**arguments)
    if arguments["ngram_range"] == (2, 2):
        return vectorizer.transform(cells)
    words = [cell.split() or [""] for cell in cells]
    word_numbers, distinct = pd.factorize(np.fromiter(chain.from_iterable(words), object))
    by_word = vectorizer.transform(distinct)[word_numbers]
    starts = by_word.indptr[np.cumsum([0, *map(len, words)])]  # the rows of one cell's words become one row
    counts = csr_array((by_word.data, by_word.indices, starts), (len(cells), by_word.shape[1]))
    counts.sum_duplicates()
    return counts


def ngrams_to_keep(cells: pd.Series, n_rows: int) -> int:
    """Return how many n-grams of a cell to keep: enough for all but the longest, as far as memory allows."""
    needed = 1.5 * cells.str.len().quantile(0.99)  # a text has about one n-gram for each character
    return int(max(FEWEST_KEPT, min(max(needed, AMPLE), MOST_KEPT, MOST_ENTRIES / n_rows)))
