"""The two ways in which a request can fail."""

from collections.abc import Iterable, Mapping


class InputError(ValueError):
    """Bad input. The message names the source, the cause and the remedy."""


class NotApplicable(InputError):
    """Sound input that cannot support one measure. `compare` lists the message and goes on."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names joined for a sentence: 'a, b and c'."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def by_reason(reasons: Mapping[str, str]) -> list[tuple[str, str]]:
    """{name: reason} as one row of (names, reason) for each distinct reason."""
    return [
        (listing(name for name, why in reasons.items() if why == reason), reason)
        for reason in dict.fromkeys(reasons.values())
    ]
