"""Data sets by name."""

from pathlib import Path

from zoo.data.table import Table
from zoo.errors import ZooError, choose
from zoo.settings import Data

BUNDLED = Path(__file__).parent / "bundled"


def open_table(data: Data) -> Table:
    """The user's file if there is one, otherwise the named data set."""
    if data.path:
        return Table(data.path, data)
    if not data.name:
        raise ZooError(
            "Name your table with data.path=FILE, or choose a recipe that brings one: see zoo list."
        )
    table = Table(choose("data.name", data.name, {file.stem: file for file in BUNDLED.glob("*.csv")}))
    table.name = data.name
    return table
