"""The error that a user can act on."""

import importlib.util
import shlex
import sys
from collections.abc import Iterable


class InputError(ValueError):
    """Something we were given can't be used. The message has the cause and the next step."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(choices)}.")


def require(module: str, purpose: str, install: str) -> None:
    """Raises unless a package that an install may lack is there."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{purpose} needs {module}, which isn't installed. {install}")


def require_tensorflow(purpose: str) -> None:
    full = "Install the full package in another environment: `pip install .` in a clone."
    require("tensorflow", purpose, full)


def require_gensim(purpose: str) -> None:
    require("gensim", purpose, f"In a clone, run `./install-gensim {shlex.quote(sys.executable)}`.")
