"""Put text into Markdown so that it cannot become markup, a link or a mention on GitHub."""

import re

_WORD = re.compile(r"(?:`[^`]+`|\S)+")
_CODE = re.compile(r"`([^`]+)`('s)?")
# GitHub finds mentions and links after it has undone backslashes, so escaping is not enough.
_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9'-]*|\$?[0-9][0-9,.]*%?|")
_OPENING, _CLOSING = '("', ').,;:?"'


def code(text: str) -> str:
    """A code span, on one line."""
    fence = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", text))])
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{' '.join(text.split())}{padding}{fence}"


def prose(text: str) -> str:
    """A message on one line. What it has in backticks, and any word that is not plain, is code."""
    return " ".join(map(_word, _WORD.findall(text)))


def _word(word: str) -> str:
    rest = word.lstrip(_OPENING)
    core = rest.rstrip(_CLOSING)
    if _PLAIN.fullmatch(core):
        return word
    quoted = _CODE.fullmatch(core)
    shown = code(quoted[1]) + (quoted[2] or "") if quoted and quoted[1].strip() else code(core)
    return f"{word.removesuffix(rest)}{shown}{rest.removeprefix(core)}"
