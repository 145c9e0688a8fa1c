"""From the command line's JSON to dataclasses, by their annotations."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# `from` is a keyword.
_JSON_KEYS = {"from_host": "from", "to_host": "to"}


def decode(kind: type[T], value: Any) -> T:
    """Keys that `kind` lacks are left out, and fields that the JSON lacks get their defaults."""
    return typing.cast(T, _decoder(kind)(value))  # type: ignore[arg-type]


@functools.cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        present = _decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is list:
        item = _decoder(arguments[0])
        return lambda values: [item(value) for value in values]
    if origin is dict:
        item = _decoder(arguments[1])
        return lambda values: {key: item(value) for key, value in values.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind).items()
        fields = [(name, _JSON_KEYS.get(name, name), _decoder(hint)) for name, hint in hints]
        return lambda value: kind(**{name: read(value[key]) for name, key, read in fields if key in value})
    # JSON writes 2.0 as 2, and a data frame wants one type in a column.
    return float if kind is float else lambda value: value
