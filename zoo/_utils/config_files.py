"""Where the YAML files of the configuration groups are: in the user's folders, then in the zoo's own."""

import shlex
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise, takewhile
from pathlib import Path

from zoo._utils.shell import command_line
from zoo.errors import ZooError

SHIPPED = Path(str(files("zoo.conf")))
SUFFIXES = (".yaml", ".yml")
GIVEN_FILE = "_file_"  # the name under which Hydra knows a recipe that was given by its path
SHADOWED = "_shadowed_"  # ends the name of the file that a user's file of the same name hides


def is_recipe_file(recipe: str) -> bool:
    """Return whether `recipe=` was given the path of a file, rather than the name of a recipe."""
    if recipe.endswith(SUFFIXES) or recipe.startswith(("./", "../", "~")) or Path(recipe).is_absolute():
        return True
    return Path(recipe).is_file() and not (SHIPPED / "recipe" / f"{recipe}.yaml").is_file()


def folders_of(recipe_file: Path) -> list[Path]:
    """Return a recipe's own folder and, if that is called `recipe`, the folder of its other groups."""
    return list(recipe_file.parents[: 2 if recipe_file.parent.name == "recipe" else 1])


def read_text(file: Path) -> str:
    """Return the text of a YAML file, which an editor may have begun with a byte-order mark."""
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ZooError(f"Cannot read {file}: it is not text in UTF-8.") from error


def description(file: Path) -> str:
    """Return the comment that opens a file and says what it is for, or nothing if it has none."""
    return next((comment for comment in _opening_comments(file) if not comment.startswith("zoo train")), "")


def example_command(file: Path, recipe: str, more_words: list[str]) -> str:
    """Return the command in a recipe's opening comments, for the name or path `recipe`, with more words."""
    example = next((comment for comment in _opening_comments(file) if comment.startswith("zoo train")), "")
    try:
        words = shlex.split(example)[2:]
    except ValueError:  # a comment need not be a command that works
        words = []
    kept = [word for before, word in pairwise(["", *words]) if "--config-dir" not in (before, word)]
    kept = [word for word in kept if not word.startswith("recipe=")]
    return command_line(["zoo", "train", f"recipe={recipe}", *kept, *more_words])


def _opening_comments(file: Path) -> list[str]:
    lines = takewhile(lambda line: line.startswith("#"), filter(None, read_text(file).splitlines()))
    comments = (line.lstrip("#").strip() for line in lines)
    return [comment for comment in comments if comment and not comment.startswith("@")]


@dataclass(frozen=True)
class ConfigFiles:
    """The files that settings are composed from. A user's file wins over the zoo's of the same name.

    Args:
        folders: The user's folders, as given by `--config-dir`. Each has a subfolder for each group.
        recipe_file: A recipe that was given by its path. It can inherit from the recipes beside it.
    """

    folders: tuple[Path, ...] = ()
    recipe_file: Path | None = None

    def __post_init__(self) -> None:
        for folder in self.folders:
            if not folder.is_dir():
                raise ZooError(f"--config-dir takes a folder, and there is none at {folder}.")
        if self.recipe_file and not self.recipe_file.is_file():
            raise ZooError(f"There is no recipe file at {self.recipe_file}.")

    def find(self, path: str) -> Path | None:
        """Return the file for a path such as `recipe/boston`, or None if there is none."""
        if path == f"recipe/{GIVEN_FILE}":
            return self.recipe_file
        group, _, name = path.removesuffix(".yaml").partition("/")
        if not name:  # the primary file is always the zoo's
            return SHIPPED / "config.yaml" if group == "config" else None
        stem = name.replace(SHADOWED, "")
        candidates = [
            folder / (stem + suffix) for folder in self._group_folders(group) for suffix in SUFFIXES
        ]
        existing = [file for file in dict.fromkeys(candidates) if file.is_file() and file != self.recipe_file]
        return next(iter(existing[name.count(SHADOWED) :]), None)

    def has_group(self, group: str) -> bool:
        """Return whether any folder has a group of this name."""
        return any((folder / group).is_dir() for folder in (*self._user_folders, SHIPPED))

    def options(self, group: str) -> dict[str, Path]:
        """Return the file of each option of a group by its name, the user's first."""
        options: dict[str, Path] = {}
        for folder in self._group_folders(group):
            paths = folder.rglob("*") if folder.name == group else folder.glob("*")
            for file in sorted(paths, key=lambda file: (len(file.parts), file)):
                if file.suffix in SUFFIXES:
                    options.setdefault(file.relative_to(folder).with_suffix("").as_posix(), file)
        return options

    @property
    def _user_folders(self) -> list[Path]:
        return [*self.folders, *(folders_of(self.recipe_file)[1:] if self.recipe_file else [])]

    def _group_folders(self, group: str) -> list[Path]:
        folders = [folder / group for folder in self._user_folders]
        if group == "recipe":  # a recipe may also lie in the user's folder itself, or under the plural
            folders += [folder / name for name in ("recipes", ".") for folder in self.folders]
            folders[:0] = [self.recipe_file.parent] if self.recipe_file else []
        return [*folders, SHIPPED / group]
