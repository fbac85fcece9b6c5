"""What was typed to start a run or a sweep: enough to repeat it, or to resume it."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from zoo._utils.shell import command_line

if TYPE_CHECKING:
    from zoo.config.arguments import Arguments


@dataclass
class Command:
    """A `zoo train` or `zoo finetune` command. A run folder stores its fields."""

    name: list[str]  # ["train"], or ["finetune", MODEL]
    arguments: list[str]
    module: str | None = None  # the class of the user's that --module names
    implied: list[str] = field(default_factory=list)  # settings that come before the typed ones
    directory: str = field(default_factory=lambda: str(Path.cwd()))

    def __str__(self) -> str:
        """Return the command to repeat the run with. It leaves out `out`, which is taken by then."""
        return command_line(["zoo", *(word for word in self.words if not word.startswith("out="))])

    @property
    def words(self) -> list[str]:
        """All that was typed after `zoo`."""
        return [*self.name, *(["--module", self.module] if self.module else []), *self.arguments]

    @property
    def settings_words(self) -> list[str]:
        """The words that the settings are composed from."""
        return [*self.implied, *self.arguments]

    def parsed(self) -> Arguments:
        """Return the words sorted into flags, overrides and literal settings."""
        from zoo.config.arguments import parse  # here, as applying a saved model needs no Hydra

        return parse(self.settings_words)

    def import_user_code(self) -> None:
        """Make the user's modules known to this process, which may not be the one that was started."""
        sys.path += [str(folder) for folder in self.parsed().code_folders if str(folder) not in sys.path]
        if self.module:
            from zoo.models.registry import register

            register(self.module)
