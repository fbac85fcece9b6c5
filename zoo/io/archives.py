"""Opening a user's file, which may be compressed or lie inside a zip archive."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import IO, TextIO

import webencodings

from zoo.errors import ZooError, listed

COMPRESSIONS: dict[str, ModuleType] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}


@dataclass
class DataFile:
    """The contents of a file, as they are once it is unpacked. In a message it prints as its path.

    Attributes:
        path: The file that the user named.
        ending: The ending of the contents, in lower case: ".csv" for sales.csv.gz.
        unpack: Opens the contents of a compressed file. It is None for any other.
    """

    path: Path
    ending: str
    unpack: Callable[[], IO[bytes]] | None = None

    @classmethod
    def at(cls, path: Path, table_endings: Collection[str]) -> "DataFile":
        """Find the contents of `path`. Among an archive's files, they are the one with a table's ending."""
        ending = path.suffix.lower()
        if ending in COMPRESSIONS:
            return cls(path, Path(path.stem).suffix.lower(), partial(COMPRESSIONS[ending].open, path, "rb"))
        if ending != ".zip":
            return cls(path, ending)
        with _reporting_damage(path), zipfile.ZipFile(path) as archive:
            names = [PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()]
        names = [name for name in names if not name.name.startswith(".")]  # macOS adds hidden files
        tables = [name for name in names if name.suffix.lower() in table_endings] or names
        if len(tables) != 1:
            raise ZooError(
                f"{path} holds {listed(map(str, tables)) or 'no file'}, where one table is expected. Unpack "
                "it, and name the file or the folder of images."
            )
        return cls(path, tables[0].suffix.lower(), partial(_open_member, path, str(tables[0])))

    def __str__(self) -> str:
        return str(self.path)

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """Open the contents, to be read from start to end."""
        if not self.unpack:
            with self.path.open("rb") as stream:
                yield stream
        else:
            with _reporting_damage(self.path), self.unpack() as stream:
                yield stream

    def seekable(self) -> Path | io.BytesIO:
        """Return the contents for a library that jumps about in them. Compressed ones are held in memory."""
        if not self.unpack:
            return self.path
        with self.stream() as stream:
            return io.BytesIO(stream.read())

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        """Open the contents as text: in the encoding that a byte-order mark names, or else in `encoding`."""
        try:
            given = webencodings.Encoding(encoding, codecs.lookup(encoding))
        except LookupError as error:
            raise ZooError(f"Unknown data.encoding {encoding!r}; try utf-8, cp1252 or utf-16.") from error
        try:
            with self.stream() as stream:
                codec = webencodings.decode(stream.read(4), given)[1].codec_info.name
                stream.seek(0)
                yield io.TextIOWrapper(stream, codec, newline="")
        except UnicodeError as error:
            raise ZooError(
                f"{self} is not {encoding} text. Save it as UTF-8, or name its encoding: "
                "data.encoding=cp1252 and data.encoding=utf-16-le are usual on Windows."
            ) from error


def _open_member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        try:
            return archive.open(name)  # the file stays open until the member is closed
        except RuntimeError as error:  # it has a password, or a rare method of compression
            raise ZooError(f"{path} cannot be unpacked here ({error}). Unpack it first.") from error


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.errno:  # the system's own errors say what is wrong
            raise
        raise ZooError(f"{path} is damaged, or is not a {path.suffix} file: {error}") from error
