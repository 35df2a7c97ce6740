"""Lists of names, as users type them and as results show them."""

from collections.abc import Sequence


def words_of(given: str | Sequence[str]) -> list[str]:
    """The words of a list, or of text in which commas part them."""
    parts = [part.strip() for part in given.split(",")] if isinstance(given, str) else given
    return [part for part in parts if part]


def numbered_if_repeated(labels: Sequence[str]) -> list[str]:
    """Labels, each followed by its place if another is the same."""
    return [f"{s} ({i})" if labels.count(s) > 1 else s for i, s in enumerate(labels, start=1)]
