"""The YAML files that a choice of groups brings, in the order of their `defaults` lists.

Hydra works out that order. Its `compose` function would need the process's one `GlobalHydra`, which may be
the user's, so this module gives Hydra's resolver a repository of its own. That is why Hydra's version is
bounded.
"""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple

from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from zoo._utils.config_files import SHADOWED, SHIPPED, ConfigFiles, read_text
from zoo._utils.merging import merged, nested
from zoo.errors import ZooError, choose

_KINDS = {kind: kind for kind in ConfigFiles().options("kind")}
_PARSER_LOCK = Lock()  # all of Hydra's parsers share one cache


class Layer(NamedTuple):
    """The settings that one file gives, nested from the top of the configuration."""

    group: str
    values: dict[str, Any]


class Layers(NamedTuple):
    """The option that each group has, and the files that they bring. Later files win."""

    choices: dict[str, str | None]
    layers: list[Layer]

    def merged(self, *groups: str) -> dict[str, Any]:
        """Merge the files of these groups, or of all. A file's `by_kind` sections apply where they fit."""
        values: dict[str, Any] = {}
        for layer in self.layers:
            # Fine-tuning changes the training by gradient, which some models do not have.
            fits = layer.group != "finetune" or self.choices.get("training")
            if fits and layer.group in (groups or [layer.group]):
                values = merged(values, layer.values)
                for section in self._fitting(values.pop("by_kind", {})):
                    values = merged(values, section)
        return values

    def _fitting(self, by_kind: object) -> Iterator[dict[str, Any]]:
        """Yield the sections of a file's `by_kind` whose key, such as `table|series`, names the kind."""
        if not (isinstance(by_kind, dict) and all(isinstance(section, dict) for section in by_kind.values())):
            raise ZooError("by_kind must hold settings for each kind, as in by_kind: {images: {members: 2}}.")
        for key, section in by_kind.items():
            kinds = [choose("kind", kind.strip(), _KINDS) for kind in str(key).split("|")]
            if self.choices["kind"] in kinds:
                yield section


class FileSource(ConfigSource):
    """Hydra's view of the files: either their settings, or only what they say about Hydra itself."""

    def __init__(self, files: ConfigFiles, for_hydra: bool = False) -> None:
        super().__init__(provider="main", path=f"zoo://{SHIPPED}")
        self.files, self.for_hydra = files, for_hydra

    @staticmethod
    def scheme() -> str:
        return "zoo"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return self.files.has_group(config_path)

    def is_config(self, config_path: str) -> bool:
        return self.files.find(config_path) is not None

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return [] if results_filter == ObjectType.GROUP else list(self.files.options(config_path))

    def load_config(self, config_path: str) -> ConfigResult:
        file = self.files.find(config_path)
        assert file, "Hydra asks is_config first"
        text = read_text(file)
        try:
            header = self._get_header_dict(text)
            values: Any = deepcopy(_parsed(text))
        except (YAMLError, OmegaConfBaseException, OSError, ValueError) as error:
            raise ZooError(f"Cannot read {file}: {' '.join(str(error).split())}") from error
        if not (isinstance(values, dict) and isinstance(values.get("defaults", []), list)):
            raise ZooError(f"{file} must hold settings as key: value, and its defaults must be a list.")
        group, _, name = config_path.partition("/")
        if not header["package"] and (group == "recipe" or isinstance(values.get(group), dict)):
            header["package"] = "_global_"

        # A file that inherits from its own name means the file that it hides.
        name = name.replace(SHADOWED, "")
        itself = (name, f"/{group}/{name}", f"{name}.yaml")
        depth = config_path.count(SHADOWED) + 1
        defaults = [
            entry.removesuffix(".yaml") + SHADOWED * depth if entry in itself else entry
            for entry in values.pop("defaults", [])
            if self.for_hydra or not (isinstance(entry, dict) and any("hydra/" in key for key in entry))
        ]
        if self.for_hydra and group != "hydra":
            values = {key: value for key, value in values.items() if key == "hydra"}
        config = OmegaConf.create({"defaults": defaults, **values})
        return ConfigResult(provider=self.provider, path=self.full_path(), config=config, header=header)


@lru_cache(maxsize=256)
def _parsed(text: str) -> object:
    """Return the values in a YAML text. Composing one run reads each of its files several times."""
    return OmegaConf.to_container(OmegaConf.load(io.StringIO(text)))


def parse_overrides(words: Sequence[str]) -> list[Override]:
    """Read `key=value` words in Hydra's grammar."""
    with _PARSER_LOCK:
        return OverridesParser.create().parse_overrides(list(words))


def resolve(files: ConfigFiles, overrides: tuple[str, ...]) -> Layers:
    """Return the layers for overrides of groups, such as `("recipe=boston", "model=knn")`."""
    is_shipped = files == ConfigFiles()  # the user's files may change between calls
    return deepcopy(_resolve_shipped(overrides)) if is_shipped else _resolve(files, overrides)


def model_option(files: ConfigFiles, kind: str, name: object) -> str:
    """Return the option of the group `model` that suits a model's name, or the kind's if it has none."""
    if name is None:
        default = resolve(files, (f"kind={kind}",)).merged("kind").get("default_model")
        if not default:
            raise ZooError(f"{files.find(f'kind/{kind}')} has no default_model. Add one, or give model=NAME.")
        return default
    if zoo_class := re.search(r"\bzoo\.models\.(?:\w+\.)*(\w+)", str(name)):  # such as zoo.models.LeNet5
        options = (
            option
            for option in files.options("model")
            if zoo_class[1].lower().startswith(option.replace("_", ""))
        )
        return next(options, "own")
    option = str(name).lower()
    return option if option.isidentifier() and files.find(f"model/{option}") else "own"


def defaults_for(kind: str, model: Mapping[str, Any]) -> dict[str, Any]:
    """Return the zoo's settings for a kind of data and the model that `model["name"]` names, if any."""
    files = ConfigFiles()
    return resolve(files, (f"kind={kind}", f"model={model_option(files, kind, model.get('name'))}")).merged()


@cache
def _resolve_shipped(overrides: tuple[str, ...]) -> Layers:
    return _resolve(ConfigFiles(), overrides)


def _resolve(files: ConfigFiles, overrides: tuple[str, ...]) -> Layers:
    uncached = ConfigRepository(ConfigSearchPathImpl())
    uncached.sources = [FileSource(files)]
    repository = CachingConfigRepository(uncached)
    parsed = parse_overrides(overrides)
    try:
        order = create_defaults_list(repository, "config", parsed, prepend_hydra=False, skip_missing=False)
    except ValueError as error:
        raise ZooError(str(error)) from error
    except RecursionError:
        raise ZooError("The recipes inherit from each other in a circle. See their defaults.") from None
    layers = []
    for default in order.defaults:
        loaded = repository.load_config(str(default.config_path))
        assert loaded and isinstance(loaded.config, DictConfig)
        values = nested(
            default.package.split(".") if default.package else [], OmegaConf.to_container(loaded.config)
        )
        layers.append(Layer(str(default.config_path).partition("/")[0], values))
    return Layers(dict(order.overrides.known_choices), layers)
