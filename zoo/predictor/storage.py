"""The saved model: model.json and model.safetensors. Nothing is pickled, and no code is named."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from zoo import pretrained
from zoo.errors import ZooError, suggestion
from zoo.io.files import atomic
from zoo.models.registry import is_known, register

FORMAT = 2  # it adds entries to format 1, and each has a default that gives format 1's answers
ModuleT = TypeVar("ModuleT", bound=nn.Module)


@dataclass
class State:
    """All that is saved of a predictor."""

    description: dict[str, Any]  # the contents of model.json
    tensors: dict[str, Tensor]  # the contents of model.safetensors

    def tensors_under(self, prefix: str) -> dict[str, Tensor]:
        """Return the tensors of one module, by their names within it."""
        start = f"{prefix}."
        return {key.removeprefix(start): x for key, x in self.tensors.items() if key.startswith(start)}

    def fill(self, module: ModuleT, prefix: str) -> ModuleT:
        """Give a new module the tensors that were saved under `prefix`, and return it in eval mode."""
        module.load_state_dict(self.tensors_under(prefix), assign=True)  # so that float64 stays float64
        return module.eval()


def write(state: State, folder: Path, compact: bool = False) -> None:
    """Write a new model folder. `compact` rounds the layers' weights to 16 bits, which halves the file."""
    if folder.exists() and any(folder.iterdir()):
        raise ZooError(f"{folder} is not empty, and a model is never overwritten. Choose a new folder.")
    # Copies, because the baselines share their preprocessing and safetensors refuses shared memory.
    tensors = {key: x.detach().cpu().contiguous().clone() for key, x in state.tensors.items()}
    layers = {key: x for key, x in tensors.items() if x.dtype == torch.float32 and x.dim() > 1}
    # A copy of shipped weights has been rounded already, so 16 bits lose nothing of it.
    tensors |= {key: x.half() for key, x in layers.items() if compact or x.half().float().equal(x)}
    weights = safetensors.torch.save(tensors)
    description = {"format": FORMAT, **state.description}
    description["weights_sha256"] = hashlib.sha256(weights).hexdigest()
    description["description_sha256"] = _checksum(description)
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / "model.safetensors").write_bytes(weights)
        (draft / "model.json").write_text(json.dumps(description, indent=2, ensure_ascii=False), "utf-8")


def model_folder(path: str | Path) -> Path:
    """Find the folder that holds a model, given it, its run folder, one of its files or a pretrained name."""
    path = Path(path).expanduser()
    for folder in (path.parent,) if path.is_file() and path.stem == "model" else (path, path / "model"):
        if (folder / "model.json").is_file():
            return folder
    names = pretrained.cards()
    if str(path).lower() in names:
        return pretrained.FOLDER / str(path).lower()
    hint = f" For pretrained weights: {suggestion(path, names)}" if len(path.parts) == 1 else ""
    raise ZooError(
        f"There is no saved model at {path}. Give a run folder, or the model folder inside one.{hint}"
    )


def read(folder: Path, module: type[nn.Module] | None = None) -> State:
    """Read a model folder and check its hashes. `module` is the class of a model of the user's."""
    description = json.loads((folder / "model.json").read_text("utf-8"))
    if description["format"] > FORMAT:
        raise ZooError(
            f"The model in {folder} has format {description['format']}, and this version reads up to "
            f"{FORMAT}. Upgrade classic-nn-zoo."
        )
    name = description["architecture"]["name"]
    if module is not None and name.startswith("own/"):
        register(module, name)
    if not is_known(name):  # so that nothing in the file can cause an import
        raise ZooError(
            f"The model in {folder} is a {name.removeprefix('own/')}, which is not in the zoo. Give "
            "its class: zoo.load(path, module=CLASS), or --module MODULE.CLASS in a command."
        )
    if description.pop("description_sha256") != _checksum(description):
        raise ValueError("model.json was edited")
    weights = (folder / "model.safetensors").read_bytes()
    if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
        raise ValueError("model.safetensors is not the file that was saved with model.json")
    tensors = safetensors.torch.load(weights)
    tensors |= {key: x.float() for key, x in tensors.items() if x.dtype == torch.float16}
    return State(description, tensors)


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a model is read and rebuilt into an error that names its folder."""
    try:
        yield
    except ZooError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError, FileNotFoundError) as error:
        raise ZooError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy it again, or retrain it."
        ) from error


def _checksum(description: dict[str, Any]) -> str:
    """Hash the contents and not the text, so that another indentation or line ending is no edit."""
    return hashlib.sha256(json.dumps(description, separators=(",", ":")).encode()).hexdigest()
