"""Telling a column of text, whose words are worth reading, from names, identifiers and categories."""

import re

import pandas as pd

from zoo.data.ngrams import UNSPACED

LOOKED_AT = 500  # distinct cells
SAYS_TEXT = re.compile(
    r"text|descr|comment|review|message|note|remark|title|headline|summary|subject|utterance|query|question"
    r"|feedback|complaint|transcript|product|item|body|content",
    re.IGNORECASE,
)
SAYS_PERSON = re.compile(
    r"(?i:(^|[\W_])((sur|first|last|full|user|nick)?name|nom|nombre|address|street|author|e-?mail|phone)s?$)"
    r"|[a-z](Name|Address)$|姓名|名字|地址|氏名|住所"
)
PARTICLE = "van|von|de|der|den|del|della|di|da|dos|du|la|le|bin|ibn|al|el|y|e|and"  # the small words of names


def reads_as_text(name: str, distinct: list[str], is_mostly_distinct: bool) -> bool:
    """Return whether the column called `name`, with these different cells, is text.

    The more its cells repeat, the longer they must be: the few answers of a survey are categories.
    """
    if not is_mostly_distinct and len(distinct) <= 50:
        return False
    sample = pd.Series(distinct[:: 1 + len(distinct) // LOOKED_AT])
    n_words = sample.map(_count_words).mean()
    says_text = bool(SAYS_TEXT.search(name))
    if is_mostly_distinct:
        is_long = n_words >= (1.5 if says_text else 2.5)
    else:
        is_long = n_words >= (2.5 if says_text or len(distinct) > 200 else 4)
    return is_long and (says_text or not holds_names(name, sample))


def holds_names(name: str, cells: pd.Series) -> bool:
    """Return whether the column's name or its cells suggest names of people, or their addresses."""
    return bool(SAYS_PERSON.search(name)) or cells.head(LOOKED_AT).map(_is_name).mean() > 0.8


def _count_words(cell: str) -> float:
    """Count the words, but no e-mail address, link or serial number. Two Chinese characters make one."""
    spaced, n_unspaced = re.subn(f"[{UNSPACED}]", " ", cell[:1000])
    words = [word for word in spaced.split() if not re.search(r"@|://|\d.*\d.*\d", word)]
    return n_unspaced / 2 + sum(any(map(str.isalpha, word)) for word in words)


def _is_name(cell: str) -> bool:
    """Return whether the cell is a few words that all start with a capital. Shouted text is not."""
    words = [word for word in re.findall(r"[^\W\d_][\w'’-]*", cell[:200]) if not re.fullmatch(PARTICLE, word)]
    return 0 < len(words) <= (3 if cell.isupper() else 7) and all(word[0].isupper() for word in words)
