"""A flag for each field of `Settings`."""

import dataclasses
from typing import Any

from absl import flags

from bgru_caru.config import Settings
from bgru_caru.config.defaults import MODEL_DEFAULTS
from bgru_caru.config.settings import given

_FIELDS = [field for field in dataclasses.fields(Settings) if field.metadata.get("flag", True)]
_DEFINERS: dict[Any, Any] = {int: flags.DEFINE_integer, float: flags.DEFINE_float}


def define_settings(options: flags.FlagValues) -> None:
    """One flag for each setting. A flag that isn't given leaves the model's own default."""
    for field in _FIELDS:
        defaults = [_shown(field.default)] + [
            f"{_shown(own[field.name])} for {model}"
            for model, own in MODEL_DEFAULTS.items()
            if field.name in own
        ]
        about = field.metadata["about"]
        for rule, words in [("choices", "One of"), ("models", "For")]:
            if rule in field.metadata:
                about += f" {words} {', '.join(field.metadata[rule])}."
        about += f" Default: {'; '.join(defaults)}."
        _DEFINERS.get(field.type, flags.DEFINE_string)(field.name, None, about, flag_values=options)


def chosen_settings(options: flags.FlagValues) -> dict[str, Any]:
    values = {field.name: options[field.name].value for field in _FIELDS}
    if values["pool_size"] is not None:
        sizes = values["pool_size"].lower().replace("x", ",").replace(" ", "").split(",")
        values["pool_size"] = [int(size) if size.isdecimal() else size for size in sizes]
    return given(values)


def _shown(default: Any) -> str:
    if isinstance(default, tuple):
        return ",".join(str(size or "all") for size in default)
    return str(default)
