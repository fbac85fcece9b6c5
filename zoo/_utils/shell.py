"""Commands as a user types them, in a POSIX shell or on Windows."""

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    """Join the words into a command that this system's shell splits into the same words again."""
    return " ".join(map(_quoted_for_windows, words)) if sys.platform == "win32" else shlex.join(words)


def without_single_quotes(word: str) -> str:
    """Remove the quotes of `'key=value'`, which a POSIX shell would have removed but cmd.exe passes on."""
    return word[1:-1] if re.fullmatch(r"'[+~\w./@]+=[^']*'", word) else word


def _quoted_for_windows(word: str) -> str:
    """Use double quotes, which both cmd.exe and PowerShell remove."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are special only before a quote, and the closing one counts.
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', r"\"")
    return f'"{escaped}"'
