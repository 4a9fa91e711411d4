"""Small pieces of English that messages share."""

import difflib
from collections.abc import Iterable, Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 slice`, `4,096 VMs`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 5) -> str:
    """`a, b and c`, cut short after `most` items."""
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quoted(value: object, most: int = 60) -> str:
    """A user's value, short enough and safe to print."""
    text = repr(value)
    return text if len(text) <= most else f"{text[: most - 3]}..."


def or_unset(value: object) -> object:
    return "unset" if value in (None, "") else value


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""

    def folded(text: str) -> str:
        return text[:80].lower().replace("_", "").replace("-", "")

    by_fold = {folded(choice): choice for choice in choices}
    matches = difflib.get_close_matches(folded(word), by_fold, n=1, cutoff=0.7)
    # Two swapped letters cost a short word too much of its score.
    matches += [each for each in by_fold if sorted(each) == sorted(folded(word))]
    return by_fold[matches[0]] if matches else None


def suggestion(word: str, choices: Sequence[str]) -> str:
    """`Did you mean ...?`, or the choices when none is near."""
    match = closest(word, choices)
    return f"Did you mean `{match}`?" if match else f"Use one of: {', '.join(choices)}."


def index_ranges(indexes: Iterable[int]) -> str:
    """`0-3, 7, 9-63`."""
    runs: list[list[int]] = []
    for index in sorted(indexes):
        if runs and runs[-1][1] == index - 1:
            runs[-1][1] = index
        else:
            runs.append([index, index])
    return ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)


def names_in(values: str | Iterable[str]) -> list[str]:
    """Each value is one name, or several with commas or spaces between them."""
    text = values if isinstance(values, str) else " ".join(values)
    return text.replace(",", " ").split()
