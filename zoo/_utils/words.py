"""Reading the names of users' files, columns and labels from the command line, exactly as typed."""

import csv
import re


def is_list(text: str) -> bool:
    """Return whether the text is written as a list, in brackets."""
    return text.startswith("[") and text.endswith("]")


def items(text: str) -> list[str]:
    """Read `[a,b]`, with quotes around an item that has a comma, or a single item."""
    if not is_list(text):
        return [unquoted(text)] if text else []
    quote = "'" if re.search(r"[\[,] *'", text) else '"'
    cells = next(csv.reader([text[1:-1]], quotechar=quote, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def unquoted(text: str) -> str:
    """Remove the quotes that a user who knows Hydra would add."""
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
