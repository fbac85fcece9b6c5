import lightning as L
import pytest
import torch
from sklearn.datasets import load_digits


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trainer():
    """Make a quiet Trainer on the CPU."""

    def make(epochs=1, **options):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        saves = {"enable_checkpointing": "callbacks" in options}
        return L.Trainer(max_epochs=epochs, accelerator="cpu", **quiet | saves | options)

    return make


@pytest.fixture(scope="session")
def digits():
    """Images (1797, 1, 8, 8) from 0 to 1, in NumPy's float64, and their labels."""
    x, y = load_digits(return_X_y=True)
    return torch.tensor(x / 16).view(-1, 1, 8, 8), torch.tensor(y)
