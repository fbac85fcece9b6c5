"""The saved model: model.json and model.safetensors. Nothing is pickled, and no code is named."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from zoo.data.preprocessing import InputCoder, TargetCoder
from zoo.data.schema import Column, Schema
from zoo.errors import ZooError
from zoo.files import atomic
from zoo.models import Linear
from zoo.models.registry import build
from zoo.predictor.fitted import FittedModel
from zoo.predictor.predictor import Predictor
from zoo.predictor.trees import Trees

FORMAT = 1


def save(predictor: Predictor, folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise ZooError(f"{folder} is not empty, and a model is never overwritten. Choose a new folder.")
    if not all(weights.isfinite().all() for weights in predictor.module.state_dict().values()):
        raise ZooError("The model has weights that are not finite, so it was not saved.")
    models = nn.ModuleDict({"model": predictor.model, **predictor.baselines})
    # Copies, because the baselines share their preprocessing and safetensors refuses shared memory.
    tensors = {key: tensor.detach().cpu().contiguous().clone() for key, tensor in models.state_dict().items()}
    weights = safetensors.torch.save(tensors | {"fingerprints": torch.from_numpy(predictor.fingerprints)})
    targets = predictor.model.targets
    description = {
        "format": FORMAT,
        "architecture": predictor.architecture,
        "members": len(predictor.model.networks),
        "schema": asdict(predictor.schema),
        "outputs": {"signed": targets.signed, "temperature": targets.temperature},
        "missing_values": predictor.missing_values,
        "baselines": list(predictor.baselines),
        "metric": predictor.metric,
        "false_positive_rate": predictor.false_positive_rate,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
    }
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / "model.safetensors").write_bytes(weights)
        (draft / "model.json").write_text(json.dumps(description, indent=2, ensure_ascii=False), "utf-8")


def model_folder(path: str | Path) -> Path:
    """The folder that holds the model, given it, its run folder, or one of its files."""
    path = Path(path).expanduser()
    for folder in (path.parent,) if path.is_file() and path.stem == "model" else (path, path / "model"):
        if (folder / "model.json").is_file():
            return folder
    raise ZooError(f"There is no saved model at {path}. Give a run folder, or the model folder inside one.")


def load(path: str | Path) -> Predictor:
    folder = model_folder(path)
    try:
        description = json.loads((folder / "model.json").read_text("utf-8"))
        if description["format"] > FORMAT:
            raise ZooError(
                f"The model in {folder} has format {description['format']}, and this version reads up to "
                f"{FORMAT}. Upgrade classic-nn-zoo."
            )
        weights = (folder / "model.safetensors").read_bytes()
        if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
            raise ValueError("model.safetensors is not the file that was saved with model.json")
        with torch.random.fork_rng(devices=[]):  # new networks draw weights; the caller's stream is theirs
            return _predictor(description, safetensors.torch.load(weights))
    except ZooError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError, FileNotFoundError) as error:
        raise ZooError(
            f"The model in {folder} is damaged ({error!r}). Copy it again, or retrain it."
        ) from error


def _predictor(description: dict[str, Any], tensors: dict[str, Tensor]) -> Predictor:
    columns = description["schema"]
    inputs, targets = ([Column(**column) for column in columns[side]] for side in ("inputs", "targets"))
    schema = Schema(inputs, targets, columns["positive"])

    def under(prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)}

    def fitted(who: str, networks: list[nn.Module], **outputs: Any) -> FittedModel:
        model = FittedModel(InputCoder(schema), networks, TargetCoder(schema, **outputs))
        model.load_state_dict(under(f"{who}."), assign=True)  # assigned, so that float64 stays float64
        return model.eval()

    def baseline(who: str) -> nn.Module:
        if who == "boosting":
            return Trees(**under("boosting.network."))
        n_outputs, n_inputs = tensors[f"{who}.network.head.weight"].shape
        return Linear(n_inputs=n_inputs, n_outputs=n_outputs)

    networks = [build(description["architecture"]) for _ in range(description["members"])]
    return Predictor(
        schema,
        description["architecture"],
        fitted("model", networks, **description["outputs"]),
        {who: fitted(who, [baseline(who)]) for who in description["baselines"]},
        description["metric"],
        description["false_positive_rate"],
        description["missing_values"],
        tensors["fingerprints"].numpy(),
    )
