import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from zoo.data.column import Column
from zoo.data.grouping import Grouping
from zoo.data.ngrams import N_BUCKETS, VECTORIZERS, hashed_ngrams
from zoo.data.preprocessing import TablePreprocessor
from zoo.data.rows import Rows
from zoo.data.schema import Schema
from zoo.data.sparse_ridge import _Ridge

N_LEVELS, N_ROWS = 500, 3000


def schema_of(n_columns=1):
    levels = list(map(str, range(N_LEVELS)))
    categories = [
        Column(f"c{i}", "category", levels=levels, n_scores=1, n_common=1) for i in range(n_columns)
    ]
    return Schema([Column("x", "number"), *categories], [Column("y", "number")])


def rows_of(x, levels, y, **others):
    return Rows(*(torch.tensor(part).reshape(len(x), -1) for part in (x, levels, y)), **others)


def fitted(rows):
    return TablePreprocessor(schema_of(rows.categories.shape[1])).fit(rows, "standard").fit_targets(rows)


def effects_of(inputs, column=0):
    """Return each level's effect in the target's units."""
    return (inputs.effects.columns[column].coefficients[1:-1, 0] * inputs.effects.units).numpy()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_conjugate_gradients_solve_the_weighted_normal_equations(rng, monkeypatch):
    monkeypatch.setattr("zoo.data.sparse_ridge.TOLERANCE", 1e-6)
    dense, block = rng.normal(size=(80, 3)), np.eye(12)[rng.integers(12, size=80)]
    y, weights, is_held = rng.normal(size=(80, 2)), rng.uniform(0.5, 1.5, 80), np.arange(80) < 20

    solution = _Ridge([dense, csr_array(block)], y, weights).solve([4.0, 0.5], is_held)

    design, kept = np.hstack([dense, block])[20:], weights[20:, None]
    gram = design.T @ (kept * design) + np.diag([4.0] * 3 + [0.5] * 12)
    np.testing.assert_allclose(
        np.vstack(solution), np.linalg.solve(gram, design.T @ (kept * y[20:])), atol=1e-4
    )


def test_effects_are_net_of_the_dense_inputs_and_of_each_other(rng):
    effects, levels = rng.normal(size=(2, N_LEVELS)), rng.integers(N_LEVELS, size=(N_ROWS, 2))
    x = rng.normal(size=N_LEVELS)[levels[:, 0]] + rng.normal(size=N_ROWS)  # it goes with the first column
    y = 3 * x + effects[0, levels[:, 0]] + effects[1, levels[:, 1]] + 0.1 * rng.normal(size=N_ROWS)
    inputs = fitted(rows_of(x, levels, y))
    for column in (0, 1):
        assert np.std(effects_of(inputs, column) - effects[column]) < 0.2


def test_a_row_of_little_weight_has_little_say(rng):
    effects, levels = rng.normal(size=N_LEVELS), rng.integers(N_LEVELS, size=2 * N_ROWS)
    is_heavy = np.arange(2 * N_ROWS) % 2 == 0
    y, weights = effects[levels] * np.where(is_heavy, 1, -1), torch.tensor(np.where(is_heavy, 1, 1e-4))
    inputs = fitted(rows_of(rng.normal(size=len(y)), levels, y, weights=weights))
    assert np.corrcoef(effects_of(inputs), effects)[0, 1] > 0.95


def test_training_rows_score_as_new_rows_do(rng):
    effects, levels = rng.normal(size=N_LEVELS), rng.integers(N_LEVELS, size=N_ROWS)
    noise = rng.normal(size=N_ROWS)
    rows = rows_of(rng.normal(size=N_ROWS), levels, effects[levels] + noise)
    train, test = np.split(rng.permutation(N_ROWS), [2000])
    inputs = fitted(rows[train])
    honest, plain = inputs.cross_fitted(rows), inputs(rows.numbers, rows.categories)

    score = inputs.names(schema_of()).index("c0 score")
    assert abs(np.corrcoef(honest[train, score], noise[train])[0, 1]) < 0.07
    assert np.corrcoef(plain[train, score], noise[train])[0, 1] > 0.15  # about 0.22
    assert np.corrcoef(honest[train, score], effects[levels[train]])[0, 1] > 0.75
    assert torch.equal(honest[test], plain[test])


@pytest.mark.parametrize("case", ["noise", "one level for each subject"])
def test_levels_that_say_nothing_of_other_groups_get_no_effect(rng, case):
    levels = rng.integers(N_LEVELS, size=N_ROWS)
    y = rng.normal(size=N_ROWS) if case == "noise" else rng.normal(size=N_LEVELS)[levels]
    grouping = Grouping.independent(N_ROWS) if case == "noise" else Grouping(levels, has_subjects=True)
    assert effects_of(fitted(rows_of(rng.normal(size=N_ROWS), levels, y, grouping=grouping))).std() < 0.08


def test_a_further_fit_keeps_the_effects_of_levels_that_it_does_not_see(rng):
    effects, levels = rng.normal(size=N_LEVELS), rng.integers(N_LEVELS, size=N_ROWS)
    x = rng.normal(size=N_ROWS)
    source = fitted(rows_of(x, levels, effects[levels]))
    tuned = source.for_schema(schema_of()).fit_targets(rows_of(x, levels % 100, -effects[levels % 100]))
    np.testing.assert_array_equal(effects_of(tuned)[100:], effects_of(source)[100:])
    assert np.corrcoef(effects_of(tuned)[:100], -effects[:100])[0, 1] > 0.99


def test_text_is_weighted_as_by_scikit_learn(rng):
    cells = [" ".join(rng.choice(["red", "green", "blue", "black"], 6)) for _ in range(200)]
    entries = hashed_ngrams(cells, 64)
    schema = Schema([Column("t", "text", n_ngrams=64, n_scores=1)], [Column("y", "number")])
    y = np.array([cell.count("red") for cell in cells], float)
    rows = Rows(torch.empty(200, 0).double(), torch.tensor(entries).long(), torch.tensor(y)[:, None])
    inputs = TablePreprocessor(schema).fit(rows, "standard").fit_targets(rows)

    (text,), places = inputs.effects.columns, (np.arange(200).repeat(64), entries.ravel() % N_BUCKETS)
    counts = csr_array((entries.ravel() // N_BUCKETS, places), (200, N_BUCKETS))[:, text.buckets.numpy()]
    counts.eliminate_zeros()
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts) @ text.coefficients[1:].numpy()
    np.testing.assert_allclose(inputs(rows.numbers, rows.categories)[:, :1], expected, atol=1e-4)
    assert np.corrcoef(expected[:, 0], y)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("cell", "word"), [("मेरा खाता बंद है", "खाता"), ("我想退款", "退款"), ("A REFUND!", "refund")]
)
def test_a_word_has_the_same_ngram_in_any_cell_and_script(cell, word):
    whole, alone, blank = hashed_ngrams([cell, word, ""], 64)
    assert alone[0] in whole
    assert not blank.any()


def test_the_entries_are_what_scikit_learn_counts_in_the_whole_cell():
    cells = [
        "Red, red\tRED wine!",
        "",
        " a  b ",
        "ΟΔΟΣ ΟΔΟΣ\u00a0İzmir",
        "好吃 好吃 🙂",
        " ",
        "wine red wine",
    ]
    for cell, entries in zip(cells, hashed_ngrams(cells, 64), strict=True):
        counts = [HashingVectorizer(**arguments).transform([cell]) for arguments in VECTORIZERS]
        expected = np.hstack([x.indices + N_BUCKETS * x.data for x in counts])
        assert entries[entries > 0].tolist() == expected.tolist()


def test_a_long_cell_keeps_its_words_before_their_pairs_and_pieces():
    words = [f"word{i}" for i in range(30)]
    (entries,) = hashed_ngrams([" ".join(words)], 32)
    assert set(hashed_ngrams(words, 1)[:, 0]) <= set(entries)


def test_a_few_more_rows_of_the_same_kind_leave_the_effects_alone(rng):
    truth = rng.normal(size=20)

    def drawn(n):
        x, levels = rng.normal(size=n), rng.integers(20, size=n)
        return rows_of(x, levels, x + truth[levels] + rng.normal(size=n))

    source = fitted(drawn(N_ROWS))
    for _ in range(30):
        tuned = source.for_schema(schema_of()).fit_targets(drawn(40))
        np.testing.assert_array_equal(effects_of(tuned), effects_of(source))
