"""From Python's values to the flags and the JSON that the native module takes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from numbers import Number
from typing import Any, Literal, TypeAlias, TypedDict, get_args

from . import _native
from ._errors import InputError

Path: TypeAlias = str | os.PathLike[str]
# A number is for a host that is named by one, as Kafka's brokers are.
Selectors: TypeAlias = str | int | Iterable[str | int]
# Seconds, or text such as "2h".
Time: TypeAlias = float | str | timedelta
# A count of bytes, or text such as "500Gi".
Bytes: TypeAlias = float | str
Effort: TypeAlias = Literal["quick", "normal", "thorough"]


class WhatIfs(TypedDict, total=False):
    """Changes to suppose. They apply in the order in which they are written."""

    drain: Selectors | None
    fail: Selectors | None
    add_hosts: Mapping[str, Any] | Iterable[Mapping[str, Any]] | None
    replace: Mapping[Any, str | int] | None
    scale: Mapping[str, float] | None
    set: Mapping[str, Any] | None


class Search(WhatIfs, total=False):
    """The what-ifs, and how a plan is searched for."""

    effort: Effort
    repair_only: bool
    max_moves: int | None
    time_limit: Time | None
    threads: int | None


_MAPPINGS = {"replace": '{"a1": "a9"}', "scale": '{"cpu": 1.2}', "set": '{"policy.tolerance": 0.1}'}


def several(value: Any) -> list[Any]:
    """One value or several, as a list."""
    is_one = isinstance(value, (str, bytes, Mapping, os.PathLike)) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except ValueError as error:
        raise InputError(f"a cluster can't hold NaN, an infinity, or itself: {error}") from None


def _plain(value: Any) -> Any:
    """What JSON can take, for NumPy's values, decimals, sets and other mappings."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"a cluster can't hold {value!r}, which is a {type(value).__name__}")


def what_if_flags(what_ifs: Mapping[str, Any]) -> list[str]:
    flags = []
    for keyword, value in what_ifs.items():
        if keyword not in WhatIfs.__annotations__:
            known = ", ".join(WhatIfs.__annotations__)
            raise TypeError(f"unexpected keyword argument {keyword!r}; the what-ifs are {known}")
        for text in () if value is None else _flag_values(keyword, value):
            flags += [f"--{keyword.replace('_', '-')}", text]
    return flags


def _flag_values(keyword: str, value: Any) -> Iterator[str]:
    if keyword == "add_hosts":
        yield from map(_added_hosts, several(value))
    elif keyword not in _MAPPINGS:
        yield from map(str, several(value))
    elif hasattr(value, "items"):
        yield from (f"{key}={to_json(it) if keyword == 'set' else it}" for key, it in value.items())
    else:
        raise TypeError(f"{keyword} takes a mapping, such as {_MAPPINGS[keyword]}, and not {value!r}")


def _added_hosts(hosts: Any) -> str:
    if not isinstance(hosts, Mapping) or not {"count", "like"} <= hosts.keys():
        raise TypeError(f'add_hosts takes a mapping with both keys of {{"count": 2, "like": "a1"}}, and not {hosts!r}')
    terms = {key: it for key, it in hosts.items() if key not in ("labels", "capacity")}
    terms |= {**hosts.get("labels", {}), **hosts.get("capacity", {})}
    for key, it in terms.items():
        if not isinstance(it, (str, Number)):
            raise TypeError(f"in add_hosts, {key} is a text or a number, and not {it!r}")
    count = str(terms.pop("count")).removesuffix(".0")
    return ",".join([count, *(f"{key}={it}" for key, it in terms.items())])


def split_search(keywords: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The flags of a question that plans, and the `search` of its request."""
    what_ifs = dict(keywords)
    effort, max_moves, time_limit, threads = (
        what_ifs.pop(keyword, None) for keyword in ("effort", "max_moves", "time_limit", "threads")
    )
    if effort not in (None, *get_args(Effort)):
        raise InputError(f"effort: expected one of {', '.join(get_args(Effort))}, and not {effort!r}")
    if threads is not None and threads < 1:
        raise InputError(f"threads: expected at least 1, and not {threads!r}")
    search = {
        "effort": effort or "normal",
        "repair_only": bool(what_ifs.pop("repair_only", False)),
        "time_limit": None if time_limit is None else seconds("time_limit", time_limit),
        "threads": threads,
    }
    return what_if_flags(what_ifs) + ([] if max_moves is None else ["--max-moves", str(max_moves)]), search


def seconds(argument: str, time: Time) -> float:
    if isinstance(time, str):
        return _native.parse_seconds(argument, time)
    length = time.total_seconds() if isinstance(time, timedelta) else float(time)
    if not 0 <= length <= timedelta.max.total_seconds():
        raise InputError(f"{argument}: expected a number of seconds from 0 up, and not {time!r}")
    return length


def system_keywords(options: Mapping[str, Any]) -> list[tuple[str, list[str | None]]]:
    """The options of an import or an export, each with one entry for each time that its flag is given."""
    return [(keyword, _option_values(value)) for keyword, value in options.items()]


def _option_values(value: Any) -> list[str | None]:
    if value is None or isinstance(value, bool):
        return [None] if value else []
    if isinstance(value, Mapping):
        return [f"{key}={it}" for key, it in value.items()]
    if isinstance(value, timedelta):
        return [f"{value // timedelta(milliseconds=1)}ms"]
    return [os.fspath(it) if isinstance(it, os.PathLike) else str(it) for it in several(value)]
