"""Finding the weights that timm and torchvision publish, and reading them with their own preprocessing.

Only a name that the user gives leads here. A saved model holds its whole network, and fetches nothing.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import nn

from zoo._utils.logs import errors_only
from zoo.data.schema import ImageForm
from zoo.errors import ZooError, choose, suggestion
from zoo.io.downloads import data_folder
from zoo.models.backbone import check_torchvision_name, import_timm, last_linear

FILES = ("config.json", "model.safetensors")  # of a timm model, on the Hub and in a folder
MOST_TEST_GROWTH = 1.45  # of a side, from training to testing


@dataclass
class BackboneWeights:
    """A library's trained network, and how it expects its images."""

    architecture: str  # as `Backbone` takes it
    network: nn.Module
    classifier: object  # its last layer
    form: ImageForm
    mean: list[float]  # of each channel, for shades from 0 to 1
    std: list[float]
    options: dict[str, Any] = field(default_factory=dict)
    test_form: ImageForm | None = None  # if it scores best at another size (Touvron et al., 2019)


def read_backbone(name: str | Path) -> BackboneWeights:
    """Read a timm folder, or the weights of a name such as "timm/resnet18.a1_in1k", fetched if need be."""
    text = Path(name).as_posix()
    if (folder := Path(text.removeprefix("local-dir:")).expanduser()).is_dir():
        return _from_timm_folder(folder)
    if text.startswith("local-dir:"):
        raise ZooError(f"There is no folder {folder}.")
    if text.startswith("torchvision/"):
        return _from_torchvision(text.removeprefix("torchvision/"))
    return _from_timm_folder(_hub_folder(_repository(text)))


def _repository(name: str) -> str:
    """Return the Hub's repository for a name. One of timm's needs no tag, and a typo needs no connection."""
    timm = import_timm()
    if name.startswith("hf-hub:"):
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository := name.removeprefix("hf-hub:")):
            raise ZooError(f"A model on the Hub is named hf-hub:OWNER/NAME; got {name}.")
        return repository
    name, known = name.removeprefix("timm/"), timm.list_pretrained()
    if name not in known and name not in {tagged.partition(".")[0] for tagged in known}:
        raise ZooError(f"timm {timm.__version__} has no weights named {name!r}. {suggestion(name, known)}")
    return timm.get_pretrained_cfg(name).hf_hub_id or f"timm/{name}"


def _hub_folder(repository: str) -> Path:
    """Return the folder with a repository's files: the user's copy, the Hub's cache, or a new download."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    own_copy = data_folder() / repository
    if all((own_copy / file).is_file() for file in FILES):
        return own_copy
    cached = [try_to_load_from_cache(repository, file) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    try:
        with errors_only("huggingface_hub"):  # it warns at each retry
            paths = [hf_hub_download(repository, file) for file in FILES]
    except Exception as error:  # each HTTP client that the Hub's library has used has errors of its own
        raise ZooError(
            f"Could not download {repository} ({type(error).__name__}). Fetch {' and '.join(FILES)} from "
            f"https://huggingface.co/{repository}/tree/main, and put them in the folder {own_copy}."
        ) from error
    return Path(paths[0]).parent


def _from_timm_folder(folder: Path) -> BackboneWeights:
    timm = import_timm()
    try:
        config = json.loads((folder / "config.json").read_text("utf-8"))
        if "architecture" not in config:
            raise ValueError("its config.json is not timm's, which names one `architecture`")
        name, options = config["architecture"].partition(".")[0], config.get("model_args") or {}
        if not timm.is_model(name):
            raise ValueError(f"timm {timm.__version__} has no architecture {name!r}")
        network = timm.create_model(f"local-dir:{folder}", pretrained=True)
    except Exception as error:  # each kind of damage has an error of its own
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise ZooError(
            f"Cannot read the timm model in {folder}: {cause}. It needs timm's {' and '.join(FILES)}."
        ) from error
    data = timm.data.resolve_model_data_config(network)
    form, test_form = (
        _timm_form(data),
        _timm_form(timm.data.resolve_model_data_config(network, use_test_size=True)),
    )
    if form.channels not in (1, 3):
        raise ZooError(f"The model in {folder} reads {form.channels} channels; images are read in 1 or 3.")
    if test_form.channels != form.channels or not 1 <= test_form.height / form.height <= MOST_TEST_GROWTH:
        test_form = form  # that entry is left over from the weights that these were trained from
    options = {key: value for key, value in options.items() if key not in ("num_classes", "in_chans")}
    if network.pretrained_cfg.get("fixed_input_size"):
        options.setdefault("img_size", [form.height, form.width])
        test_form = form
    mean, std = (list(data[key][: form.channels]) for key in ("mean", "std"))
    return BackboneWeights(
        f"timm/{name}", network, network.get_classifier(), form, mean, std, options, test_form
    )


def _timm_form(data: dict[str, Any]) -> ImageForm:
    channels, height, width = data["input_size"]
    return ImageForm(
        channels,
        height,
        width,
        ink=False,
        squeeze=data["crop_mode"] != "center",
        crop=min(data["crop_pct"], 1.0),
        resampling="bilinear" if data["interpolation"] == "bilinear" else "bicubic",
    )


def _from_torchvision(tagged: str) -> BackboneWeights:
    import torch.hub
    from torchvision import models

    name, _, tag = tagged.partition(".")
    check_torchvision_name(name)
    weights = choose(f"weights of {name}", tag or "DEFAULT", models.get_model_weights(name).__members__)
    file = Path(torch.hub.get_dir(), "checkpoints", weights.url.rpartition("/")[2])
    try:
        network = models.get_model(name, weights=weights)
    except Exception as error:  # of the connection, or of a damaged file
        failure = f"Cannot read {file}" if file.exists() else f"Could not download torchvision/{tagged}"
        raise ZooError(
            f"{failure} ({type(error).__name__}). Fetch {weights.url}, and save it as {file}."
        ) from error
    steps, classifier = weights.transforms(), last_linear(network)
    (side,), (resized,) = steps.crop_size, steps.resize_size
    form = ImageForm(3, side, side, ink=False, crop=min(side / resized, 1.0), squeeze=False)
    form.resampling = steps.interpolation.value
    last = classifier and network.get_submodule(classifier)
    return BackboneWeights(f"torchvision/{name}", network, last, form, steps.mean, steps.std)
