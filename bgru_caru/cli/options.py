"""Flag parsing. Each command has its own set of flags, so none is defined twice."""

import dataclasses
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from absl import flags

from bgru_caru.config import MODEL_DEFAULTS, Settings

_DEFINERS: dict[Any, Any] = {int: flags.DEFINE_integer, float: flags.DEFINE_float}


def parse(name: str, command: ModuleType, arguments: Sequence[str]) -> flags.FlagValues | None:
    """Returns the parsed flags, or None once it has printed the help that was asked for."""
    options = flags.FlagValues()
    command.define_flags(options)
    flags.DEFINE_string(
        "data_dir",
        None,
        "Where data sets are kept. Default: $BGRU_CARU_DATA_DIR, else the user's cache folder.",
        options,
    )
    flags.DEFINE_bool("json", False, "Print the result as one JSON object.", options)
    if {"--help", "-h", "--helpfull"} & set(arguments):
        print(f"Usage: bgru-caru {name} [--flag=value ...]\n\n{command.__doc__}\n")
        for flag in options:
            print(flags.text_wrap(f"--{flag}: {options[flag].help}", 100, "      ", "  "))
        return None
    if stray := options([name, *arguments])[1:]:
        raise flags.Error(f"Unexpected argument {stray[0]!r}. Flags look like --name=value")
    return options


def define_settings(options: flags.FlagValues) -> None:
    """One flag for each setting. A flag that isn't given leaves the model's own default."""
    for field in dataclasses.fields(Settings):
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
    values = {field.name: options[field.name].value for field in dataclasses.fields(Settings)}
    if values["pool_size"] is not None:
        sizes = values["pool_size"].lower().replace("x", ",").replace(" ", "").split(",")
        values["pool_size"] = [int(size) if size.isdecimal() else size for size in sizes]
    return {name: value for name, value in values.items() if value is not None}


def _shown(default: Any) -> str:
    if isinstance(default, tuple):
        return ",".join(str(size or "all") for size in default)
    return str(default)
