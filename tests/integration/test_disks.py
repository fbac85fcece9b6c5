import errno
import json
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from recipes.command import Command
from recipes.run_folder import Record, claimed, new_folder
from zoo.errors import ZooError

TRAIN = ["train", "data.path=homes.csv", "data.target=price", "stages.train.epochs=2", "eval.folds=0"]


@pytest.fixture(autouse=True)
def files(tmp_path, homes):
    homes.to_csv(tmp_path / "homes.csv", index=False)


@contextmanager
def room_for(size):
    """A longer write fails part way, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_a_full_disk_loses_neither_the_run_nor_an_earlier_output(zoo):
    with room_for(100_000):
        result = zoo(*TRAIN, "out=run")
    assert result.code == 1
    assert "File too large: run/checkpoints/train-0.ckpt\nTo go on: zoo resume run" in result.err
    assert zoo("resume", "run").code == 0

    Path("predictions.csv").write_text("earlier")
    with room_for(1000):
        assert "File too large: predictions.csv" in zoo("predict", "run", "homes.csv").err
    assert Path("predictions.csv").read_text() == "earlier"
    assert not list(Path().rglob(".*"))

    description = json.loads((file := Path("run/model/model.json")).read_text())
    file.write_text(json.dumps(description, indent=4), newline="\r\n")
    assert zoo("predict", "run", "homes.csv").code == 0
    description["architecture"]["activation"] = "tanh"
    file.write_text(json.dumps(description))
    assert "model.json was edited" in zoo("predict", "run", "homes.csv").err


def test_a_read_only_folder_is_named_before_any_training(zoo, monkeypatch):
    def refuse(path, *_, **__):  # permissions would not stop root
        if not path.exists():
            raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, "mkdir", refuse)
    result = zoo(*TRAIN, "out=locked/run")
    assert (result.out, result.err) == ("", "Error: Read-only file system: locked/run\n")


def test_runs_that_start_together_do_not_share_a_folder(zoo):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: new_folder(None, "homes"), range(8)))) == 8
    first, second = new_folder("run", ""), new_folder("run", "")
    record = Record(Command(["train"], []))
    refused = pytest.raises(ZooError, match="Another process")
    with claimed(first, record, "first"), refused, claimed(second, record, "second"):
        pass
    with pytest.raises(ZooError, match="unfinished run"), claimed(second, record, "second"):
        pass
    assert (first / "config.yaml").read_text() == "first"
