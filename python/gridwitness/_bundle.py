"""A sweep and every file that it reads, to be unpacked on a machine that has none of them.

The files keep their places relative to each other and to the working directory, under a new root.
"""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Scenarios are TOML 1.1, which is newer than `tomllib`.
import tomli

#: The keys of scenarios, sweep files and mappings whose values name files.
PATH_KEYS = ("file", "table", "diagram", "tester", "mapping", "lookup", "scenario", "model")
OVERRIDE = re.compile(r"""((?:"[^"]*"|'[^']*'|[^=])*)=(.*)""", re.DOTALL)
REDIRECT = re.compile(
    r"""^\s*(red\w*|com\w*)\s+(?:\w+\s*=\s*)?(?:["'(\[{]([^"')\]}]+)|([^\s!,]+))""",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass
class Bundle:
    """Starts empty, in the present working directory."""

    folder: Path = field(default_factory=Path.cwd)
    files: dict[Path, bytes] = field(default_factory=dict)
    #: The files that name others.
    parents: set[Path] = field(default_factory=set)
    #: Absolute paths as they were written, which must be changed to lead into the new root.
    absolute: set[str] = field(default_factory=set)

    def add_scenario(self, name: str) -> None:
        self._add(self.folder, name, "scenario")

    def add_overrides(self, overrides: Iterable[str]) -> None:
        for match in filter(None, map(OVERRIDE.fullmatch, overrides)):
            key, written = match[1], match[2].strip()
            value = _parse(f"value = {written}", {"value": written})["value"]
            for kind, name in _paths(key, value):
                self._add(self.folder, name, kind)

    def _add(self, folder: Path, name: str, kind: str) -> None:
        path = folder / name
        # What is not there is a built-in, or is for the case that needs it to report.
        if not os.path.isfile(path):
            return
        if os.path.isabs(name):
            self.absolute.add(name)
        if path in self.files:
            return
        self.files[path] = path.read_bytes()
        if path.suffix.lower() == ".dss":
            self.parents.add(path)
            self._add_redirects(path)
        elif kind in ("scenario", "mapping"):
            self.parents.add(path)
            for key, inner in _paths("", _parse(_decode(self.files[path]), {})):
                self._add(path.parent, inner, key)

    def _add_redirects(self, script: Path) -> None:
        folder, text = script.parent, _decode(self.files[script]).replace("\r", "\n")
        for command, quoted, bare in REDIRECT.findall(text):
            name = (quoted or bare).strip()
            found = (_in_any_case(folder, each) for each in (name, f"{name}.dss"))
            path = next(filter(os.path.isfile, found), None)
            if path is None:
                continue
            if os.path.isabs(name):
                self.absolute.add(name)
            # A loop of redirects is for the program to report.
            if not any(map(path.samefile, self.parents)):
                self.files[path] = path.read_bytes()
                self.parents.add(path)
                self._add_redirects(path)
            if command.lower().startswith("com"):
                folder = path.parent

    def unpack(self, root: Path) -> Path:
        """Writes the files under `root`, and gives the working directory there."""
        for path, content in self.files.items():
            for parent in path.parents:
                _under(root, parent).mkdir(parents=True, exist_ok=True)
            if path in self.parents and self.absolute:
                content = self.moved(_decode(content), root).encode()
            _under(root, path).write_bytes(content)
        folder = _under(root, self.folder)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def moved(self, text: str, root: Path) -> str:
        """`text`, with its absolute paths leading into `root`."""
        if not self.absolute:
            return text
        names = "|".join(map(re.escape, sorted(self.absolute, key=len, reverse=True)))
        pattern = rf"""(?<![^\s"'=,(\[{{])(?:{names})(?![^\s"',)\]}}])"""
        return re.sub(pattern, lambda name: f"{root}{name[0]}", text)


def _under(root: Path, path: Path) -> Path:
    return root.joinpath(*Path(os.path.normpath(path)).parts[1:])


def _paths(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Each file that is named in `value`, after the last part of its key."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _paths(name, item)
    elif isinstance(value, list):
        for item in value:
            yield from _paths(key, item)
    elif isinstance(value, str) and (last := key.rpartition(".")[2].strip()) in PATH_KEYS:
        yield last, value


def _parse(text: str, otherwise: dict[str, object]) -> dict[str, object]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        return otherwise


def _decode(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _in_any_case(folder: Path, name: str) -> Path:
    """Follows `name` as OpenDSS does on Windows."""
    for part in Path(name.replace("\\", "/")).parts:
        exact = folder / part
        siblings = folder.iterdir() if folder.is_dir() and not exact.exists() else ()
        folder = next((path for path in siblings if path.name.lower() == part.lower()), exact)
    return folder
