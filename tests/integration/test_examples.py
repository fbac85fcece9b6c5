"""The notebooks in examples/. Each ends in a cell that asserts what its text claims."""

import json
import re

import pytest
from refresh_examples import NOTEBOOKS, executed

MOST_BYTES = 100_000
LOCAL_PATH = re.compile(r"/(home|root|tmp|Users|var)/|site-packages")


def outputs(notebook):
    return [cell["outputs"] for cell in notebook["cells"] if cell["cell_type"] == "code"]


def kinds(notebook):
    """What each cell shows, such as a table or a picture. A library may also warn on its first use."""
    return [[sorted(output["data"]) for output in cell if "data" in output] for cell in outputs(notebook)]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_bears_out_its_claims_and_stores_a_small_clean_output(path):
    stored = json.loads(path.read_text("utf-8"))
    assert "".join(stored["cells"][-1]["source"]).startswith("assert ")
    assert path.stat().st_size < MOST_BYTES
    assert not any(output.get("name") == "stderr" for cell in outputs(stored) for output in cell)
    assert not LOCAL_PATH.search(re.sub(r'"image/png": "[^"]*"', "", json.dumps(outputs(stored))))
    assert kinds(executed(path)) == kinds(stored), "Run scripts/refresh_examples.py."
