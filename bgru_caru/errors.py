"""The error that a user can act on."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something we were given can't be used. The message has the cause and the next step."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(choices)}.")
