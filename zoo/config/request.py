"""What a user asks for, in one form for the terminal and Python: options of groups, and values of keys."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf.errors import OmegaConfBaseException

from zoo._utils.config_files import GIVEN_FILE, ConfigFiles, is_recipe_file
from zoo._utils.config_layers import parse_overrides
from zoo.config.arguments import parse
from zoo.config.keys import GROUPS, check_key, key_path, takes_list
from zoo.config.schema import literal
from zoo.errors import ZooError, choose, suggestion


@dataclass
class Request:
    """The choices and changes that go on top of the configuration files."""

    files: ConfigFiles = field(default_factory=ConfigFiles)
    choices: dict[str, str | None] = field(default_factory=dict)  # the option of each group that was named
    values: dict[str, Any] = field(default_factory=dict)  # nested, as the configuration is
    removed: list[str] = field(default_factory=list)  # the keys that were given with "~"
    added_stages: set[str] = field(default_factory=set)  # a new stage needs a "+", or a typo would add one

    @classmethod
    def from_words(cls, words: Sequence[str]) -> "Request":
        """Read the words that follow `zoo train`."""
        arguments = parse(words)
        request = cls(ConfigFiles(arguments.config_folders))
        with explained(request.files):
            for override in parse_overrides(arguments.overrides):
                if override.is_sweep_override():
                    raise ZooError(
                        f"{override.input_line} gives several values. To sweep over them, add -m. "
                        "A list is written in brackets, as in model.hidden_sizes=[32,32]."
                    )
                if not override.is_hydra_override():
                    request.change(override.get_key_element(), override.value())
        request.change_literally(arguments.literal)
        return request

    def change_literally(self, changes: Mapping[str, Any]) -> None:
        """Make changes whose values are Python's, and in which `${` and `???` are only text."""
        for key, value in changes.items():
            is_one_name = takes_list(key.lstrip("+")) and isinstance(value, str)
            self.change(key, literal([value] if is_one_name else value))

    def change(self, written_key: str, value: Any) -> None:
        """Make one change, whose key may begin with Hydra's `+` or `~`."""
        key = written_key.lstrip("+~")
        is_group = key in GROUPS or (written_key.startswith("+") and self.files.has_group(key))
        if is_group and not isinstance(value, dict):
            self._choose(key, None if written_key.startswith("~") else value)
            return
        check_key(key)
        if written_key.startswith("~"):
            self.removed.append(key)
            return
        *parents, name = path = key_path(key)
        if path[0] == "stages" and written_key.startswith("+"):
            self.added_stages.update(value if len(path) == 1 and isinstance(value, dict) else path[1:2])
        section = self.values
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}
            section = section[parent]
        is_merged = isinstance(value, dict) and isinstance(section.get(name), dict)
        section[name] = section[name] | value if is_merged else value

    def recipe_file(self) -> Path:
        """Return the file of the recipe that was chosen."""
        file = self.files.find(f"recipe/{self.choices['recipe']}")
        if not file:
            raise ZooError("Name a recipe: one from zoo list, or a YAML file.")
        return file

    def group_overrides(self, **choices: str) -> tuple[str, ...]:
        """Return the choices, with these further ones, in Hydra's grammar."""
        return tuple(_group_override(group, option) for group, option in (self.choices | choices).items())

    def _choose(self, group: str, option: object) -> None:
        if not (isinstance(option, str | int) or (option is None and group != "kind")):
            hint = ' Give a class of yours as "model.name".' * (group == "model")
            raise ZooError(f"{group} takes one name from zoo list.{hint}")
        name = None if option is None else str(option)
        is_known = name and self.files.find(f"{group}/{name}") and not Path(name).expanduser().is_file()
        if name and group == "recipe" and is_recipe_file(name) and not is_known:
            self.files = replace(self.files, recipe_file=Path(name).expanduser().resolve())
            name = GIVEN_FILE
        elif name and not self.files.find(f"{group}/{name}"):
            if group == "model" and name.startswith(("timm/", "torchvision/")):
                raise ZooError(f"Pretrained weights are a source: write recipe=photos source={name}.")
            name = choose(group, name, {known: known for known in self.files.options(group)})
        self.choices[group] = name or None


def _group_override(group: str, option: str | None) -> str:
    if option is None:
        return f"~{group}"
    prefix = "" if group in GROUPS else "+"  # a group of the user's is not in the defaults list yet
    return f"{prefix}{group}={QuotedString(option, Quote.single).with_quotes()}"


@contextmanager
def explained(files: ConfigFiles) -> Iterator[None]:
    """Turn Hydra's errors into a `ZooError` in plain words."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        if isinstance(error, MissingConfigException) and "/" in (error.missing_cfg_file or ""):
            path = str(error.missing_cfg_file)
            group, name = path.rsplit("/", 1) if path.startswith("hydra/") else path.split("/", 1)
            valid = [*files.options(group), *(error.options or [])]
            raise ZooError(f"Unknown {group} {name!r}. {suggestion(name, valid)}") from error
        lines = [line for line in str(error).splitlines() if line.strip() and "hydra.cc" not in line]
        raise ZooError(f"Cannot read the settings: {' '.join(lines[:4])}") from error
