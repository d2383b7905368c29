"""A user's file as labelled texts, with an account of every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bgru_caru.datasets.examples import Examples, Label
from bgru_caru.errors import InputError
from bgru_caru.tables import open_table
from bgru_caru.tables.columns import Key, column_keys, label_columns, row_text, text_columns
from bgru_caru.tables.labels import NO_SEPARATOR, cell_labels, spellings
from bgru_caru.tables.table import ReadOptions, Row, Table, is_filled, list_places


@dataclass(frozen=True)
class Schema:
    """What a training file was found to be like. Files that go with it are read to match."""

    text_columns: Sequence[Key] = ()
    label_columns: Sequence[Key] = ()
    label_separator: str | None = None
    labels: Sequence[str] = ()
    multi_label: bool | None = None


@dataclass(frozen=True)
class LabelledFile:
    name: str
    examples: Examples
    schema: Schema
    unit: str
    places: list[int | str]  # where each example stands
    skipped: dict[str, list[int | str]]
    notes: list[str]


def read_labelled(path: Path, options: ReadOptions, like: Schema | None = None) -> LabelledFile:
    like = like or Schema()
    table = open_table(path, options, [*like.text_columns, *like.label_columns])
    rows = _sound_rows(table)
    texts_at = text_columns(table, rows, options.text_columns, like.text_columns)
    labels_at = label_columns(table, rows, options.label_columns, texts_at, like.label_columns)
    cells, separator = cell_labels(
        table, rows, labels_at, options.label_separator or like.label_separator
    )
    multi_label = like.multi_label
    if multi_label is None:
        multi_label = len(labels_at) > 1 or any(len(set(each or ())) > 1 for each in cells)
    spelled = spellings((name for each in cells for name in each or ()), like.labels)

    kept: list[tuple[str, Label]] = []
    places = []
    for row, cell in zip(rows, cells, strict=True):
        names = tuple(sorted({spelled[name] for name in cell or ()}))
        if not (text := row_text(table, row, texts_at)):
            table.skip(row, "no text")
        elif cell is None or not (names or multi_label):
            table.skip(row, "no label")
        elif len(names) > 1 and not multi_label:
            table.skip(row, "several labels, where the training rows have one")
        else:
            kept.append((text, names if multi_label else names[0]))
            places.append(row.place)

    examples = Examples.of(kept)
    notes = [
        f"Read {len(kept):,} rows of {path}: the text from column "
        f"{' + '.join(map(table.title, texts_at))}, and the label from column "
        f"{', '.join(map(table.title, labels_at))}.",
        *_remarks(table, rows, [*texts_at, *labels_at], separator, spelled),
    ]
    if not kept:
        raise InputError(" ".join([*notes, "Check --text_column and --label_column."]))
    keys = column_keys(table, texts_at), column_keys(table, labels_at)
    schema = Schema(*keys, separator, sorted(examples.label_counts()), multi_label)
    return LabelledFile(str(path), examples, schema, table.unit, places, table.skipped, notes)


def _sound_rows(table: Table) -> list[Row]:
    rows = list(table)
    faulty = [row for row in rows if row.fault]
    # A few broken rows are an accident. Many mean that we have misread the file's layout.
    if len(faulty) > max(len(rows) / 10, 3) or (faulty and len(faulty) == len(rows)):
        raise InputError(
            f"{table.where(faulty[0])} has {faulty[0].fault}, and {len(faulty):,} of the "
            f"{len(rows):,} rows are broken. Mend the file, or export it again."
        )
    for row in faulty:
        table.skip(row, str(row.fault))
    if not any(any(map(is_filled, row.cells)) for row in rows):
        raise InputError(f"{table.name} has no rows of data. Check that it is the right file.")
    return [row for row in rows if not row.fault]


def _remarks(
    table: Table, rows: list[Row], used: list[int], separator: str, spelled: dict[str, str]
) -> list[str]:
    remarks = []
    if not any(table.columns):
        remarks.append("It has no header. If its first row is one, pass --header.")
    else:
        for i in (i for i, name in enumerate(table.columns) if not name and i not in used):
            if places := [row.place for row in rows if any(map(is_filled, row.cells[i : i + 1]))]:
                where = list_places(table.unit, places, 3)
                remarks.append(
                    f"Column {i + 1} has no name, and isn't used. It has data in {where}."
                )
    if separator != NO_SEPARATOR:
        remarks.append(
            f"{separator!r} separates a row's labels. If it doesn't, pass --label_separator=none."
        )
    if merged := [f"{old!r:.40} as {new!r:.40}" for old, new in spelled.items() if old != new]:
        more = f", and {len(merged) - 5} more" if len(merged) > 5 else ""
        remarks.append(f"Read the label {', '.join(merged[:5])}{more}.")
    return remarks + table.skipped_notes()
