"""From data frames and other rows to dicts of plain values."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from ._arguments import several
from ._errors import InputError


class DataFrame(Protocol):
    """One of pandas or of polars."""

    @property
    def columns(self) -> Any: ...


Rows: TypeAlias = Iterable[Any] | DataFrame
Row: TypeAlias = dict[str, Any]

# More than trimtab's thousandths, and fewer than it takes to show that 0.1 * 3 is not 0.3.
_DECIMALS = 6


def read(table: str, rows: Any) -> dict[int, Row]:
    """Each row that isn't blank, by its number. An empty cell is `None`."""
    if isinstance(rows, (str, os.PathLike)):
        raise InputError(f'{table} takes rows, and not a path; for a spreadsheet, use import_cluster("table", ...)')
    if hasattr(rows, "collect_schema") or hasattr(rows, "columns"):
        rows = _records(table, rows)
    numbered = ((number, _row(table, row, number)) for number, row in enumerate(several(rows), 1))
    return {number: row for number, row in numbered if any(cell is not None for cell in row.values())}


def mistake(table: str, row: int, cause: str, help: str | None = None) -> InputError:
    text = f"{table}, row {row}: {cause}" + (f"; {help}" if help else "")
    return InputError(text, [(cause, help, (f"<{table}>", row, 1))])


def _records(table: str, frame: Any) -> Any:
    if hasattr(frame, "lazy"):
        return frame.lazy().collect().to_dicts()
    # pandas keeps a column apart once it is the index.
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    if not frame.columns.is_unique:
        raise InputError(f"{table}: the column `{frame.columns[frame.columns.duplicated()][0]}` is there twice")
    return frame.to_dict("records")


def _row(table: str, row: Any, number: int) -> Row:
    if dataclasses.is_dataclass(row) and not isinstance(row, type):
        row = dataclasses.asdict(row)
    elif hasattr(row, "_asdict"):
        row = row._asdict()
    if not isinstance(row, Mapping):
        raise mistake(table, number, f"a row is a dict, a named tuple or a dataclass, and not {row!r}")
    return {str(column).strip(): _cell(value) for column, value in row.items()}


def _cell(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float):
        # pandas makes floats of whole numbers, in a column with a gap.
        value = round(value, _DECIMALS) or value
        return int(value) if value.is_integer() else value
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, Mapping):
        # polars fills in `None` for the entries that only other rows have.
        return {key: cell for key, it in value.items() if (cell := _cell(it)) is not None}
    if isinstance(value, list):
        return [_cell(it) for it in value]
    return value.isoformat() if hasattr(value, "isoformat") else value
