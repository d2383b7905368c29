"""One mapping that renames, merges and drops labels."""

import dataclasses
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bgru_caru.data.examples import Dataset, Examples, Label
from bgru_caru.data.tables import open_table
from bgru_caru.data.tables.cells import content, is_filled
from bgru_caru.data.tables.lines import read_lines
from bgru_caru.data.tables.table import ReadOptions, list_places
from bgru_caru.errors import InputError
from bgru_caru.files import AnyPath

_COLUMNS = ("old", "new")
_FORM = (
    "Give it the columns old and new, with new left empty for a label to drop, or make it a .json "
    'file such as {"refunds": "billing", "spam": null}.'
)


@dataclass(frozen=True)
class LabelMap:
    """Each label's new name, or None to drop it. Any other label stays.

    No new name is itself changed, so rows and models that have been mapped can be mapped again.
    """

    names: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[Any, Any] | AnyPath | None) -> LabelMap:
        """From a dict, or from a file's path."""
        if given is None:
            return cls()
        if isinstance(given, Mapping):
            return cls._checked(given.items(), "label_map")
        if not isinstance(given, str | Path):
            raise InputError(f"label_map must be a dict or a file's path, not {given!r:.50}.")
        path = Path(given).expanduser()
        if not path.is_file():
            raise InputError(f"There is no label map {path}. Check its name and folder.")
        pairs = _json_pairs(path) if path.suffix.lower() == ".json" else _table_pairs(path)
        return cls._checked(pairs, str(path))

    @classmethod
    def _checked(cls, pairs: Iterable[tuple[Any, Any]], where: str) -> LabelMap:
        names: dict[str, str | None] = {}
        for old, new in pairs:
            if isinstance(new, Iterable) and not isinstance(new, str):
                raise InputError(f"{where} gives {old!r:.40} several names. Give it one, or none.")
            name = None if new is None or new == "" or new != new else str(new)
            if names.setdefault(str(old), name) != name:
                raise InputError(f"{where} has {old!r:.40} twice. Keep one of them.")
        for old, new in names.items():
            if new is not None and names.get(new, new) != new:
                raise InputError(
                    f"{where} turns {old!r:.40} into {new!r:.40}, and changes that label too. Give "
                    "each label its final name, which must be one that stays."
                )
        return cls({old: new for old, new in names.items() if old != new})

    def __bool__(self) -> bool:
        return bool(self.names)

    @property
    def mentioned(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *filter(None, self.names.values())]))

    def name(self, label: str) -> str | None:
        return self.names.get(label, label)

    def labels(self, labels: Iterable[str]) -> list[str]:
        """What is left of them, in the order in which each first occurs."""
        return [name for name in dict.fromkeys(map(self.name, labels)) if name is not None]

    def sources(self, labels: Sequence[str]) -> dict[str, list[int]]:
        """For each of `self.labels(labels)`, the places of those that become it."""
        places: dict[str, list[int]] = {}
        for place, name in enumerate(map(self.name, labels)):
            if name is not None:
                places.setdefault(name, []).append(place)
        return places

    def classes(self, classes: Sequence[Any]) -> list[Any]:
        """`labels` for Python's, of which whole numbers stay such if they all can."""
        own = {str(each): each for each in classes}
        if (names := self.labels(own)) == list(own):
            return list(classes)
        if all(type(each) is int for each in classes):
            own |= {name: int(name) for name in names if _is_whole_number(name)}
        return sorted([own[name] for name in names] if own.keys() >= set(names) else names)

    def label(self, label: Label) -> Label | None:
        """A row of multi-label data stays, even with no label left."""
        return tuple(sorted(self.labels(label))) if isinstance(label, tuple) else self.name(label)

    def rows(self, examples: Examples) -> Examples:
        """Without those whose one label is dropped."""
        if not self:
            return examples
        new: dict[Label, Any] = {label: self.label(label) for label in set(examples.labels)}
        kept = examples.where(new[label] is not None for label in examples.labels)
        if examples and not kept:
            raise InputError("The label map drops every row. Keep some labels in it.")
        return dataclasses.replace(kept, labels=[new[label] for label in kept.labels])

    def dataset(self, data: Dataset) -> Dataset:
        others = (part and self.rows(part) for part in (data.validation, data.test))
        return Dataset(self.rows(data.train), *others)

    def notes(self, found: Iterable[str]) -> list[str]:
        """On the labels that it names in vain, which may be slips of the hand."""
        if not (absent := sorted(self.names.keys() - set(found))):
            return []
        named = list_places("the label", [f"{name!r:.40}" for name in absent], 5)
        return [f"The label map names {named}, which no training row has."]


UNCHANGED = LabelMap()


def _is_whole_number(name: str) -> bool:
    return name.removeprefix("-").isdecimal() and str(int(name)) == name


def _json_pairs(path: Path) -> Iterable[tuple[Any, Any]]:
    try:
        pairs = json.loads("".join(read_lines(path, None)), object_pairs_hook=tuple)
    except json.JSONDecodeError, RecursionError:
        pairs = None
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} isn't a label map. {_FORM}")
    return pairs


def _table_pairs(path: Path) -> Iterable[tuple[str, str]]:
    table = open_table(path, ReadOptions(header=True), _COLUMNS)
    columns = [name.casefold() for name in table.columns]
    if not set(_COLUMNS) <= set(columns):
        raise InputError(f"{path} isn't a label map. {_FORM}")
    for row in table:
        if row.fault:
            raise InputError(f"{table.where(row)} has {row.fault}. Mend it, and rerun.")
        old, new = (row.cells[columns.index(name)] for name in _COLUMNS)
        # A spreadsheet's error says nothing, but mustn't drop a label.
        if not content(old) or (is_filled(new) and not content(new)):
            raise InputError(f"{table.where(row)} lacks a label's name. Mend it, and rerun.")
        yield content(old), content(new)
