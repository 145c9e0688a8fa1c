"""From rows of hosts, workloads and replicas to cluster files.

Each table becomes a file with one row on each line, so that the line of a mistake is its row.
"""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from . import _native
from ._arguments import several, to_json
from ._cells import Row, Rows, mistake, read
from ._errors import InputError

Table = dict[int, Row]

_USUAL_RESOURCES = {"cpu", "memory", "disk", "gpu"}
# The map of each table that has its amounts.
_AMOUNTS = {"hosts": "capacity", "workloads": "resources"}
_LISTS_OF_NAMES = {"host", "taints", "tolerate", "groups", "budgets", "addresses"}
_TOTALS = {"total", "totals", "sum", "subtotal", "grand total"}
# Above this, a column is taken for a misspelt key. `status` is 0.73 like `state`, and `rack` 0.5 like any key.
_LIKENESS = 0.7
# Beside sizes with units, a bare number below this is far likelier to lack its unit than to be bytes.
_FEWEST_BYTES = 2**20


def files(hosts: Rows | None, workloads: Rows | None, assignment: Rows | None) -> Iterator[tuple[str, bytes]]:
    given = {"hosts": hosts, "workloads": workloads}
    tables = {table: read(table, rows) for table, rows in given.items() if rows is not None}
    resources = _USUAL_RESOURCES.union(*(_named_amounts(table, rows) for table, rows in tables.items()))
    tables = {table: _with_paths(table, rows, resources) for table, rows in tables.items()}
    _refuse_mixed_units(tables)
    placed = {number: _placed(row, number) for number, row in tables.get("workloads", {}).items() if row.get("host")}
    for table, rows in tables.items():
        entries = {number: to_json(_entry(table, number, row)) for number, row in rows.items()}
        yield f"<{table}>", f'{{"{table}": [{_lines(entries)}]}}'.encode()
    if placed and assignment is not None:
        raise InputError("workloads has the column `host`, and there is an assignment too; give only one of them")
    if placed:
        yield "<workloads>", f'{{"assignment": {{{_lines(placed)}}}}}'.encode()
    if assignment is not None:
        yield "<assignment>", to_json({"assignment": _assignment(read("assignment", assignment))}).encode()


@functools.cache
def _keys(table: str) -> frozenset[str]:
    return frozenset(json.loads(_native.cluster_schema())["properties"][table]["items"]["properties"])


def _named_amounts(table: str, rows: Table) -> set[str]:
    """The resources that a table has under its map's name, as in `capacity.iops`."""
    key = _AMOUNTS[table]
    nested = {name for row in rows.values() if isinstance(row.get(key), Mapping) for name in row[key]}
    return nested | {it.removeprefix(f"{key}.") for row in rows.values() for it in row if it.startswith(f"{key}.")}


def _with_paths(table: str, rows: Table, resources: set[str]) -> Table:
    """The rows with each column under the path of its key, such as `capacity.cpu`."""
    filled = {column for row in rows.values() for column, cell in row.items() if cell is not None}
    columns = dict.fromkeys(it for row in rows.values() for it in row if it in filled or it.lower() in resources)
    paths = {column: _path(table, column, resources) for column in columns}
    if table == "hosts" and "name" not in paths.values():
        paths |= {column: "name" for column, path in paths.items() if path == "host"}
    for column, path in paths.items():
        if path == "host" and table == "hosts":
            raise mistake(table, 1, f"both `name` and `{column}` are given", "a host has one name")
        if list(paths.values()).count(path) > 1:
            raise mistake(table, 1, f"`{path}` is given twice")
    return {number: {path: row.get(column) for column, path in paths.items()} for number, row in rows.items()}


def _path(table: str, column: str, resources: set[str]) -> str:
    import difflib

    for name in (column, column.lower()):
        if name in resources:
            return f"{_AMOUNTS[table]}.{name}"
        if name == "host" or name.split(".")[0] in _keys(table):
            return name
    meant = difflib.get_close_matches(column.lower(), sorted(_keys(table) | resources), 1, _LIKENESS)
    if table == "hosts" and not meant:
        return f"labels.{column}"
    guess = f"did you mean `{meant[0]}`? If not, leave" if meant else "leave"
    others = f"`labels.{column}` or `{_AMOUNTS[table]}.{column}`"
    raise mistake(table, 1, f"unknown column `{column}`", f"{guess} it out, or call it {others}")


def _refuse_mixed_units(tables: dict[str, Table]) -> None:
    for resource in ("memory", "disk"):
        cells = [
            (table, number, row.get(f"{_AMOUNTS[table]}.{resource}"))
            for table, rows in tables.items()
            for number, row in rows.items()
        ]
        with_unit = next((cell for *_, cell in cells if isinstance(cell, str) and cell[-1].isalpha()), None)
        for table, number, cell in cells if with_unit else ():
            if re.fullmatch(r"\d+(\.\d*)?", str(cell)) and 0 < float(str(cell)) < _FEWEST_BYTES:
                cause = f"`{resource}` is {cell}, which has no unit, and elsewhere it is {with_unit}"
                raise mistake(table, number, cause, f'write its unit, as in "{cell}Gi"')


def _entry(table: str, number: int, row: Row) -> Row:
    """Only the first dot of a path divides it, as a label may have more."""
    if str(row.get("name")).lower() in _TOTALS:
        raise mistake(table, number, f"`{row['name']}` looks like a row of totals", "leave it out")
    entry = {path: _listed(path, cell) for path, cell in row.items() if "." not in path and cell is not None}
    if hosts := entry.pop("host", None):
        entry.update({"replicas": len(hosts)} if len(hosts) > 1 and "replicas" not in entry else {})
    for path, cell in row.items():
        key, dot, name = path.partition(".")
        if dot and cell is None and key == _AMOUNTS[table]:
            cause = f"`{name}` is empty, so the size of {row.get('name')} is unknown"
            raise mistake(table, number, cause, "write 0 if it is none")
        if dot and cell is not None:
            inner = entry.setdefault(key, {})
            if not isinstance(inner, dict) or name in inner:
                raise mistake(table, number, f"`{path}` is given twice")
            inner[name] = cell
    return entry


def _listed(key: str, cell: Any) -> Any:
    """A list of names may be text, as `gpu, arm` or as a CSV file has what was a list."""
    return _names(cell) if key in _LISTS_OF_NAMES else cell


def _names(cell: Any) -> list[Any]:
    if not isinstance(cell, str):
        return several(cell)
    return [name for piece in cell.removeprefix("[").removesuffix("]").split(",") if (name := piece.strip(" '\""))]


def _lines(by_number: dict[int, str]) -> str:
    numbers = list(by_number)
    gaps = (number - earlier for earlier, number in zip([1, *numbers], numbers, strict=False))
    return ",".join("\n" * gap + text for gap, text in zip(gaps, by_number.values(), strict=True))


def _placed(workload: Row, number: int) -> str:
    if workload.get("partitions") not in (None, 1):
        help = "give where each partition is as rows of `assignment`"
        raise mistake("workloads", number, "the column `host` is for a workload of one partition", help)
    return f"{to_json(str(workload.get('name')))}: {to_json({'0': _names(workload['host'])})}"


def _assignment(rows: Table) -> dict[str, dict[str, list[Row]]]:
    """A partition's rows need not be neighbours, so the reader tells a mistake here by its names, and not its line."""
    assignment: dict[str, dict[str, list[Row]]] = {}
    led = set()
    for number, row in rows.items():
        replica = {column: cell for column, cell in row.items() if cell is not None}
        if devices := _names(replica.pop("devices", [])):
            replica["devices"] = devices
        if "workload" not in replica:
            raise mistake("assignment", number, "`workload` is missing")
        workload = str(replica.pop("workload"))
        if "partition" not in replica and workload in assignment:
            raise mistake("assignment", number, f"`partition` is missing, and {workload} has several rows")
        partition = str(replica.pop("partition", 0))
        replicas = assignment.setdefault(workload, {}).setdefault(partition, [])
        if not _is_yes(replica.pop("leader", False), number):
            replicas.append(replica)
        elif (workload, partition) in led:
            raise mistake("assignment", number, f"{workload}/{partition} has a second leader")
        else:
            led.add((workload, partition))
            replicas.insert(0, replica)
    return assignment


def _is_yes(leader: Any, number: int) -> bool:
    word = str(leader).lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise mistake("assignment", number, f"`leader` is true or false, and not {leader!r}")
    return word in ("true", "yes", "1")
