"""Data sets that are too large to ship. They are read from the folder ZOO_DATA, or downloaded to it."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from zoo.errors import ZooError


def data_folder() -> Path:
    """Return the folder that the environment variable ZOO_DATA names, or else the user's cache folder."""
    import pooch  # here and below, since most runs read no such data set

    return Path(os.environ.get("ZOO_DATA") or pooch.os_cache("classic-nn-zoo")).expanduser()


@dataclass(frozen=True)
class Download:
    """A file that is downloaded when it is first needed."""

    path: str  # under ZOO_DATA
    url: str
    sha256: str

    def fetch(self) -> Path:
        """Return the file's local path, and download it first if it is not there.

        A file that is already there is used as it is. A download must match `sha256`.
        """
        file = data_folder() / self.path
        if file.is_file():
            return file
        import pooch

        pooch.get_logger().setLevel(logging.WARNING)
        advice = (
            f"Download {self.url} and save it as {file}, or set ZOO_DATA to a folder that has {self.path}."
        )
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", file.name, file.parent)
        except ValueError as error:
            raise ZooError(f"The download of {file.name} is not the expected file. {advice}") from error
        except OSError as error:
            raise ZooError(f"Could not download {file.name} ({type(error).__name__}). {advice}") from error
        return file
