"""Reading the formats that store each column's type: Parquet, Feather, Stata and SPSS."""

import importlib
import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType

import pandas as pd
import pyarrow as pa

from zoo._utils.limits import check_table
from zoo.errors import ZooError
from zoo.io import grid
from zoo.io.archives import DataFile
from zoo.settings import FileFormat


def read_parquet(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the rows of a Parquet file: all at once if `whole`, and otherwise some at a time."""
    from pyarrow import parquet

    with (
        unreadable(file, "Parquet", pa.ArrowException, OSError),
        parquet.ParquetFile(file.seekable()) as reader,
    ):
        check_table(file, reader.metadata.num_rows if whole else 0, reader.metadata.num_columns)
        yield from _arrow_frames([reader.read()] if whole else reader.iter_batches(grid.CHUNK_ROWS))


def read_feather(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the rows of a Feather file: all at once if `whole`, and otherwise some at a time."""
    from pyarrow import feather

    with unreadable(file, "Feather", pa.ArrowException, OSError):
        table = feather.read_table(file.seekable())
    check_table(file, table.num_rows if whole else 0, table.num_columns)
    yield from _arrow_frames([table] if whole else table.to_batches(grid.CHUNK_ROWS))


def read_stata(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the table of a Stata file, with its value labels."""
    with unreadable(file, "Stata", struct.error, KeyError), warnings.catch_warnings(action="ignore"):
        frame = pd.read_stata(file.seekable(), convert_categoricals=False)
        check_table(file, len(frame) if whole else 0, frame.shape[1])
        try:
            labelled = pd.read_stata(file.seekable())
        except ValueError:  # some column gives two values the same label, and so keeps its numbers
            labelled = frame.copy()
            for name in frame.select_dtypes("number"):
                with suppress(ValueError):
                    labelled[name] = pd.read_stata(file.seekable(), columns=[name])[name]
    yield _with_labels(frame, labelled)


def read_spss(file: DataFile, file_format: FileFormat, whole: bool) -> Iterator[pd.DataFrame]:
    """Yield the table of an SPSS file, with its value labels. What it declares as missing is missing."""
    pyreadstat = optional_package("pyreadstat", file)
    with unreadable(file, "SPSS", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        _, metadata = pyreadstat.read_sav(file.seekable(), metadataonly=True)
        check_table(file, (metadata.number_rows or 0) if whole else 0, metadata.number_columns)
        frame, metadata = pyreadstat.read_sav(file.seekable())
    yield _with_labels(frame, pyreadstat.set_value_labels(frame, metadata, formats_as_category=True))


def optional_package(name: str, file: DataFile) -> ModuleType:
    """Import the package that reads `file`, or raise a `ZooError` that says how to install it."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        command = f"pip install {name.replace('_', '-')}"
        raise ZooError(f"Reading {file} needs a package that is not installed: {command}") from error


@contextmanager
def unreadable(file: DataFile, format_name: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn a `ValueError`, or one of a library's own `errors`, into a `ZooError` that names the file."""
    caught: tuple[type[Exception], ...] = (ValueError, *errors)
    try:
        yield
    except (ZooError, MemoryError):
        raise
    except caught as error:
        raise ZooError(f"{file} is not a readable {format_name} file: {error}") from error


def _arrow_frames(batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pd.DataFrame]:
    """Convert batches to data frames, without changing a value. Their rows are numbered from 1."""
    start = 1
    for batch in batches:
        frame = batch.to_pandas(types_mapper=_exact_dtype)
        frame = frame.reset_index(drop=not any(frame.index.names))
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            # Because of a blank, pandas has made floats of these, which round beyond 2**53.
            if pa.types.is_integer(cells.type) and cells.null_count and name in frame:
                frame[name] = pd.array(cells.to_pylist(), "UInt64" if cells.type == pa.uint64() else "Int64")
        yield frame.set_axis(range(start, start + len(frame)))
        start += len(frame)


def _exact_dtype(arrow_type: pa.DataType) -> pd.ArrowDtype | None:
    """Keep lists and records in Arrow's form, so that they can be written back as they came."""
    return pd.ArrowDtype(arrow_type) if pa.types.is_nested(arrow_type) else None


def _with_labels(frame: pd.DataFrame, labelled: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the text of `labelled` in each column whose values all have a label.

    A column with labels for only some values, such as the two ends of a scale, keeps its numbers.
    """
    for name, cells in labelled.items():
        if isinstance(cells.dtype, pd.CategoricalDtype):
            if all(isinstance(label, str) for label in cells.dropna().unique()):
                frame[name] = cells.astype(object)
        elif cells.dtype.kind == "f" and (cells.dropna() % 1 == 0).all() and cells.abs().max() < 2**53:
            frame[name] = cells.astype("Int64")  # these formats store most whole numbers as floats
    return frame.set_axis(range(1, len(frame) + 1))
