"""Writes and reads CSV rows, escaped so that no spreadsheet takes a user's name for a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, dropwhile
from pathlib import Path

# Text that already begins with apostrophes gets one more, so that reading can undo it exactly.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r\n])")
_BEFORE_HEADER = re.compile(r"(sep=.)?[\s,;]*")


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescaped(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_row(
    path: Path, columns: Sequence[str], row: Mapping[str, object], *, first: bool
) -> None:
    """Append a row; the `first` begins the file with a header. Give numbers as numbers."""
    with path.open("w" if first else "a", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(map(_escaped, columns)), lineterminator="\n")
        if first:
            writer.writeheader()
        writer.writerow({_escaped(name): _escaped(cell) for name, cell in row.items()})


def read_rows(lines: Iterable[str]) -> Iterator[dict[str, str]]:
    """Yield the rows as `write_row` got them; raise `ValueError` for one of another length.

    A spreadsheet may have saved them again with semicolons or tabs, padding and blank rows.
    """
    lines = dropwhile(_BEFORE_HEADER.fullmatch, lines)
    header = next(lines, "")
    reader = csv.reader(chain([header], lines), delimiter=max(",;\t", key=header.count))
    rows = ([_unescaped(cell.strip()) for cell in row] for row in reader if "".join(row).strip())
    columns = next(rows, [])
    for number, row in enumerate(rows, start=1):
        if len(row) != len(columns):
            raise ValueError(
                f"row {number} has {len(row)} cells, not {len(columns)} as the header "
                f"{header.strip()[:40]!r}"
            )
        yield dict(zip(columns, row, strict=True))
