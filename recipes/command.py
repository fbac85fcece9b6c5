"""What was typed to start a run or a sweep: enough to repeat it, or to resume it."""

import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

from recipes import overrides


@dataclass
class Command:
    name: list[str]  # ["train"], or ["finetune", MODEL]
    arguments: list[str]
    module: str | None = None  # the class of the user's that --module names
    implied: list[str] = field(default_factory=list)  # settings that come before the typed ones
    directory: str = field(default_factory=lambda: str(Path.cwd()))

    def __str__(self) -> str:
        """It leaves out `out`, which is taken once it has run."""
        return shlex.join(["zoo", *(word for word in self.words if not word.startswith("out="))])

    @property
    def words(self) -> list[str]:
        return [*self.name, *(["--module", self.module] if self.module else []), *self.arguments]

    def parsed(self) -> overrides.Arguments:
        return overrides.parse([*self.implied, *self.arguments])

    def find_own_code(self) -> None:
        """Make the user's modules known to this process, which may not be the one that was started."""
        sys.path += [folder for folder in self.parsed().config_folders if folder not in sys.path]
        if self.module:
            from zoo.models.registry import register

            register(self.module)
