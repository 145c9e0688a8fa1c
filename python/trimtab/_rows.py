"""From rows of hosts, workloads and replicas to cluster files.

Each table becomes a file with one row on each line, so that the line of a mistake is its row.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

from . import _native
from ._arguments import several, to_json
from ._errors import InputError


class DataFrame(Protocol):
    """One of pandas or of polars."""

    @property
    def columns(self) -> Any: ...


Rows: TypeAlias = Iterable[Any] | DataFrame
Row: TypeAlias = dict[str, Any]

_USUAL_RESOURCES = {"cpu", "memory", "disk"}
# Above this, a column is taken for a misspelt key. `status` is 0.73 like `state`, and `rack` 0.5 like any key.
_LIKENESS = 0.7


def files(hosts: Rows | None, workloads: Rows | None, assignment: Rows | None) -> Iterator[tuple[str, bytes]]:
    host_rows, workload_rows = _read("hosts", hosts), _read("workloads", workloads)
    resources = _resources(host_rows, workload_rows) if host_rows or workload_rows else set()
    if hosts is not None:
        _refuse_misspelt_keys(host_rows, resources)
        yield _listing("hosts", [_host(row, number, resources) for number, row in enumerate(host_rows, 1)])
    if workloads is not None:
        entries = [_workload(row, number, resources) for number, row in enumerate(workload_rows, 1)]
        yield _listing("workloads", entries)
    if assignment is not None:
        if "host" in _columns(workload_rows):
            raise InputError("workloads has the column `host`, and there is an assignment too; give only one of them")
        yield _assignment(_read("assignment", assignment))
    elif "host" in _columns(workload_rows):
        yield _assignment_of_workloads(workload_rows)


def _read(table: str, rows: Any) -> list[Row]:
    if rows is None:
        return []
    if hasattr(rows, "columns"):
        if repeated := [column for column in rows.columns if list(rows.columns).count(column) > 1]:
            raise InputError(f"{table}: the column `{repeated[0]}` is there twice")
        rows = rows.to_dicts() if hasattr(rows, "to_dicts") else rows.to_dict("records")
    return [_row(table, row, number) for number, row in enumerate(several(rows), 1)]


def _row(table: str, row: Any, number: int) -> Row:
    if dataclasses.is_dataclass(row) and not isinstance(row, type):
        row = dataclasses.asdict(row)
    elif hasattr(row, "_asdict"):
        row = row._asdict()
    if not isinstance(row, Mapping):
        raise _mistake(table, number, f"a row is a dict, a named tuple or a dataclass, and not {row!r}")
    return {str(column).strip(): _cell(value) for column, value in row.items()}


def _cell(value: Any) -> Any:
    """`None` for an empty cell. Whole numbers are mended, since pandas makes floats of a column with a gap."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, Mapping):
        return {key: _cell(it) for key, it in value.items()}
    return None if type(value).__name__ in ("NAType", "NaTType") else value


@functools.cache
def _keys(table: str) -> frozenset[str]:
    return frozenset(json.loads(_native.cluster_schema())["properties"][table]["items"]["properties"])


def _columns(rows: list[Row]) -> set[str]:
    return {column for row in rows for column in row}


def _resources(hosts: list[Row], workloads: list[Row]) -> set[str]:
    """The columns that are amounts: the usual ones, and those that both tables have."""

    def named(rows: list[Row], key: str) -> set[str]:
        nested = {name for row in rows if isinstance(row.get(key), Mapping) for name in row[key]}
        return {column.removeprefix(f"{key}.") for column in _columns(rows)} | nested

    shared = named(hosts, "capacity") & named(workloads, "resources")
    plain = {column for column in shared if "." not in column or column.split(".")[0] not in _keys("hosts")}
    return _USUAL_RESOURCES | (plain - _keys("hosts") - _keys("workloads") - {"host"})


def _refuse_misspelt_keys(hosts: list[Row], resources: set[str]) -> None:
    """As a label, such a column would lose its meaning without a word."""
    import difflib

    known = _keys("hosts") | resources
    for column in sorted(_columns(hosts) - known):
        if column.split(".")[0] not in _keys("hosts"):
            for meant in difflib.get_close_matches(column.lower(), sorted(known), 1, _LIKENESS):
                help = f"did you mean `{meant}`? If it is a label, call it `labels.{column}`"
                raise _mistake("hosts", 1, f"unknown column `{column}`", help)


def _host(row: Row, number: int, resources: set[str]) -> Row:
    if "name" not in row:
        row = {"name" if column == "host" else column: value for column, value in row.items()}

    def path(column: str) -> str:
        if column in resources:
            return f"capacity.{column}"
        return column if column.split(".")[0] in _keys("hosts") else f"labels.{column}"

    return _nested("hosts", number, [(path(column), value) for column, value in _flat(row)])


def _flat(row: Row) -> Iterator[tuple[str, Any]]:
    """A map's entries as columns of their own. polars fills in `None` for those that only other rows have."""
    for column, value in row.items():
        if isinstance(value, Mapping):
            yield from ((f"{column}.{key}", it) for key, it in value.items())
        else:
            yield column, value


def _workload(row: Row, number: int, resources: set[str]) -> Row:
    cells = [(f"resources.{it}" if it in resources else it, value) for it, value in _flat(row) if it != "host"]
    for path, value in cells:
        if value is None and path.startswith("resources."):
            cause = f"`{path.removeprefix('resources.')}` is empty, so the size of {row.get('name')} is unknown"
            raise _mistake("workloads", number, cause, "write 0 if it uses none")
    return _nested("workloads", number, cells)


def _nested(table: str, number: int, cells: list[tuple[str, Any]]) -> Row:
    """A column such as `capacity.cpu` goes into a map. Only its first dot divides, as labels may have more."""
    entry: Row = {path: value for path, value in cells if "." not in path and value is not None}
    for path, value in cells:
        key, dot, name = path.partition(".")
        if dot and value is not None:
            inner = entry.setdefault(key, {})
            if not isinstance(inner, dict) or name in inner:
                raise _mistake(table, number, f"`{path}` is given twice")
            inner[name] = value
    return entry


def _listing(table: str, entries: list[Row]) -> tuple[str, bytes]:
    lines = ",\n".join(map(to_json, entries))
    return f"<{table}>", f'{{"{table}": [{lines}]}}'.encode()


def _assignment_of_workloads(workloads: list[Row]) -> tuple[str, bytes]:
    lines = []
    for number, row in enumerate(workloads, 1):
        hosts = [] if row.get("host") is None else several(row["host"])
        if hosts and row.get("partitions") not in (None, 1):
            help = "give where each partition is as rows of `assignment`"
            raise _mistake("workloads", number, "the column `host` is for a workload of one partition", help)
        lines.append(f"{to_json(str(row.get('name')))}: {to_json({'0': hosts} if hosts else {})}")
    text = ",\n".join(lines)
    return "<workloads>", f'{{"assignment": {{{text}}}}}'.encode()


def _assignment(rows: list[Row]) -> tuple[str, bytes]:
    """The rows of one partition need not be neighbours, so a mistake here is found by its names, not its line."""
    assignment: dict[str, dict[str, list[Row]]] = {}
    for number, row in enumerate(rows, 1):
        replica = {column: value for column, value in row.items() if value is not None and value != []}
        if "workload" not in replica:
            raise _mistake("assignment", number, "`workload` is missing")
        partitions = assignment.setdefault(str(replica.pop("workload")), {})
        replicas = partitions.setdefault(str(replica.pop("partition", 0)), [])
        replicas.insert(0 if replica.pop("leader", False) is True else len(replicas), replica)
    return "<assignment>", to_json({"assignment": assignment}).encode()


def _mistake(table: str, row: int, cause: str, help: str | None = None) -> InputError:
    text = f"{table}, row {row}: {cause}" + (f"; {help}" if help else "")
    return InputError(text, [(cause, help, (f"<{table}>", row, 1))])
