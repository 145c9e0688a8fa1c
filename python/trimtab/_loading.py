"""The ways to get a cluster."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import IO, TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native, _rows
from ._answers import Diff, read_answer
from ._arguments import Path, WhatIfs, several, system_keywords, to_json, what_if_flags
from ._cells import Rows
from ._cluster import Cluster
from ._errors import ImportNote, InputError
from ._plan import Plan
from ._records import Note

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source: TypeAlias = Path | Mapping[str, Any] | IO[str] | IO[bytes] | Cluster | Plan

_MOST_SUBJECTS = 8


def load(
    *sources: Source | Iterable[Source],
    hosts: Rows | None = None,
    workloads: Rows | None = None,
    assignment: Rows | None = None,
    allow_delete: bool = False,
    **what_ifs: Unpack[WhatIfs],
) -> Cluster:
    """Reads a cluster, and raises `InputError` if anything is wrong with it.

    A source is a path, an open file, a dict in the shape of a cluster file, a cluster or a plan. Each amends those
    before it, and a plan supplies its assignment. `hosts`, `workloads` and `assignment` are data frames, or lists of
    dicts, and come last.
    """
    given = [one for source in sources for one in _each(source)]
    parts: list[Any] = [one._native if isinstance(one, Cluster) else _file(one) for one in given]
    parts += _rows.files(hosts, workloads, assignment)
    if not parts:
        raise TypeError("load() needs a file, a dict, or rows of hosts and workloads")
    opened = [one.name for one in given if hasattr(one, "read") and isinstance(getattr(one, "name", None), str)]
    return Cluster(_native.Cluster.load(parts, what_if_flags(what_ifs), bool(allow_delete), opened))


def import_cluster(system: str, *files: Path | Iterable[Path], **options: Any) -> Cluster:
    """Reads another system's files, or the running system, as `trimtab import SYSTEM` does.

    The options are that command's flags: `shared_storage=True`, `capacity={"disk": "2Ti"}`, `down=["a1", "a2"]`. What
    it assumes, pins or leaves out is in the cluster's `notes`, and is also an `ImportNote` warning.
    """
    paths = [os.fspath(path) for file in files for path in _each(file)]
    cluster = Cluster(_native.Cluster.import_from(system, paths, system_keywords(options)))
    if told := [_sentence(note) for note in cluster.notes if note.kind != "info"]:
        warnings.warn("\n  ".join([f"the import from {system} has notes:", *told]), ImportNote, stacklevel=2)
    return cluster


def diff(baseline: Source, other: Source) -> Diff:
    """Measures how far apart two assignments are. Each side is a cluster or a plan, in any form that `load` takes."""
    return read_answer(Diff, _native.diff(_file(baseline), _file(other)))


def schema(file: Literal["cluster", "plan"] = "cluster") -> dict[str, Any]:
    """The JSON Schema of the cluster file or the plan file."""
    if file not in ("cluster", "plan"):
        raise InputError(f"there is a schema of the cluster file and of the plan file, and none of {file!r}")
    parsed: dict[str, Any] = json.loads(_native.plan_schema() if file == "plan" else _native.cluster_schema())
    return parsed


def _each(source: Any) -> list[Any]:
    if hasattr(source, "columns"):
        raise TypeError("a data frame goes to load() by its keyword, as in load(hosts=frame, workloads=other)")
    return [source] if hasattr(source, "read") else several(source)


def _file(source: Any) -> Path | tuple[str, bytes]:
    if isinstance(source, (str, os.PathLike)):
        return source
    if isinstance(source, (Cluster, Plan)):
        return f"<{type(source).__name__.lower()}>", source.to_json().encode()
    if isinstance(source, Mapping):
        return "<dict>", to_json(source).encode()
    if hasattr(source, "read"):
        content = source.read()
        return str(getattr(source, "name", "<file>")), content.encode() if isinstance(content, str) else content
    raise TypeError(f"expected a path, an open file, a dict, a cluster or a plan, and not {type(source).__name__}")


def _sentence(note: Note) -> str:
    rest = len(note.subjects) - _MOST_SUBJECTS
    subjects = ", ".join(note.subjects[:_MOST_SUBJECTS]) + (f" and {rest} more" if rest > 0 else "")
    return ": ".join(filter(None, [note.kind.replace("_", " "), note.message, subjects]))
