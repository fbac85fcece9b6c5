import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/lightning.md"


@pytest.mark.filterwarnings("ignore")
def test_the_pages_examples_run_and_learn():
    blocks, names = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL), {}
    accuracies = []
    for block in blocks:
        exec(block, names)
        if "test(" in block:
            accuracies.append(names["trainer"].callback_metrics["test/accuracy"])
    assert len(accuracies) == 2
    assert min(accuracies) > 0.85
    assert (names["median"] - names["future"][-30:]).abs().mean() < 0.35  # the mean is off by 0.75
    (pretraining,) = (block for block in blocks if "layer=layer" in block)
    assert len(pretraining.splitlines()) <= 15
