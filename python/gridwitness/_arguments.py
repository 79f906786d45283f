"""Python's values, as the command line wants them."""

import datetime
import json
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any

File = str | os.PathLike[str]
Duration = str | datetime.timedelta
#: Values by dotted key, as for `--set`.
Settings = Mapping[str, Any]


def text(value: object) -> str:
    """Text is passed as it is, so that it means what it would on the command line."""
    if isinstance(value, str):
        return value
    return _duration(value) if isinstance(value, datetime.timedelta) else toml(value)


def toml(value: object) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()  # NumPy's arrays and scalars, and pandas's series
    match value:
        case bool():
            return str(value).lower()
        case numbers.Real():
            return str(value)
        case str() | os.PathLike():
            return json.dumps(os.fspath(value), ensure_ascii=False)
        case datetime.timedelta():
            return toml(_duration(value))
        case datetime.date():
            return value.isoformat()
        case Mapping():
            pairs = (f"{toml(str(key))} = {toml(item)}" for key, item in value.items())
            return "{ " + ", ".join(pairs) + " }"
        case Iterable():
            return "[" + ", ".join(map(toml, value)) + "]"
    raise TypeError(f"a setting cannot be {value!r}; give text, a number, a list or a dict")


def _duration(span: datetime.timedelta) -> str:
    microseconds = span // datetime.timedelta(microseconds=1)
    return f"{microseconds}us" if span.microseconds else f"{microseconds // 1_000_000}s"


def several(values: Any) -> list[Any]:
    """One value, or any number of them, as a list."""
    is_one = isinstance(values, str | Mapping) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def listed(values: object) -> str:
    return ",".join(map(text, several(values)))


def flags(**options: object) -> list[str]:
    """A flag for each option that is given, and for each item of a list."""
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in several(given):
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                is_path = isinstance(value, os.PathLike)
                words.append(f"{flag}={os.fspath(value) if is_path else text(value)}")
    return words


def overrides(settings: Settings | None) -> list[str]:
    return [f"{key}={text(value)}" for key, value in (settings or {}).items()]
