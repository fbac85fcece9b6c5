"""The saved model: model.json and model.safetensors. Nothing is pickled, and no code is named."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from zoo import pretrained
from zoo._utils.seeding import seeded
from zoo.errors import ZooError, suggestion
from zoo.io.files import atomic
from zoo.models.registry import is_known, register
from zoo.predictor.base import Predictor
from zoo.predictor.contents import pack, unpack

FORMAT = 1


def save(predictor: Predictor, folder: Path, compact: bool = False) -> None:
    """`compact` rounds the layers' weights to 16 bits, which halves the file."""
    if folder.exists() and any(folder.iterdir()):
        raise ZooError(f"{folder} is not empty, and a model is never overwritten. Choose a new folder.")
    if not all(weights.isfinite().all() for weights in predictor.module.state_dict().values()):
        raise ZooError("The model has weights that are not finite, so it was not saved.")
    description, tensors = pack(predictor)
    if compact:
        tensors |= {key: x.half() for key, x in tensors.items() if x.dtype == torch.float32 and x.dim() > 1}
    # Copies, because the baselines share their preprocessing and safetensors refuses shared memory.
    weights = safetensors.torch.save(
        {key: x.detach().cpu().contiguous().clone() for key, x in tensors.items()}
    )
    description = {"format": FORMAT, **description, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    description["description_sha256"] = _checksum(description)
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / "model.safetensors").write_bytes(weights)
        (draft / "model.json").write_text(json.dumps(description, indent=2, ensure_ascii=False), "utf-8")


def model_folder(path: str | Path) -> Path:
    """The folder that holds the model, given it, its run folder, one of its files or a pretrained name."""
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


def load(path: str | Path, module: Any = None) -> Any:
    folder = model_folder(path)
    try:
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
        with seeded():  # new networks draw weights; the caller's stream is theirs
            tensors = safetensors.torch.load(weights)
            tensors |= {key: x.float() for key, x in tensors.items() if x.dtype == torch.float16}
            return unpack(description, tensors)
    except ZooError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError, FileNotFoundError) as error:
        raise ZooError(
            f"The model in {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy it again, or retrain it."
        ) from error


def _checksum(description: dict[str, Any]) -> str:
    """Of its contents, so that another indentation or line ending is no edit."""
    return hashlib.sha256(json.dumps(description, separators=(",", ":")).encode()).hexdigest()
