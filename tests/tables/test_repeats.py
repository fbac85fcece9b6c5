import numpy as np
import pandas as pd

from zoo.prepare import prepare
from zoo.settings import Data, Evaluation, Settings
from zoo.tables.repeats import in_canonical_order, merge_copies


def test_copies_become_one_row_with_their_whole_weight(homes):
    frame, weights = merge_copies(homes.iloc[[*range(120), 3, 3, 7]], np.full(123, 0.5))
    pd.testing.assert_frame_equal(frame, homes)
    assert weights.tolist() == [{3: 1.5, 7: 1}.get(row, 0.5) for row in range(120)]


def test_rows_that_are_equal_by_nature_stay(homes):
    survey = pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 4)))
    with_a_typical_row = homes.iloc[[*range(120), *[0] * 40]]
    for frame in (survey, with_a_typical_row):
        merged, weights = merge_copies(frame, None)
        assert (len(merged), weights) == (len(frame), None)


def test_rows_in_time_keep_their_order(homes):
    data = Data(target="price", weight="area")
    dataset = prepare(Settings(data=data, eval=Evaluation(folds=0, split="time")), homes)
    assert in_canonical_order(dataset).positions.tolist() == list(range(120))
