"""Write results so that a failure leaves earlier ones whole, and users' text stays text."""

import csv
import json
import math
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from ordhinge import __version__
from ordhinge._inputs.labels import as_number
from ordhinge._ownership import OutputFolder

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class _Command:
    name: str
    folder: Path | None  # None if --out names a file
    written: set[str] = field(default_factory=set)


_command: ContextVar[_Command | None] = ContextVar("command", default=None)


@contextmanager
def guarded_outputs(
    command: str, out: Path, inputs: Collection[Path], names: Collection[str] | None
) -> Iterator[None]:
    """Refuse at once if a command could destroy a file, and own what it writes in this block.

    `names` are the files that it may write in the folder `out`, or None if `out` is the one file.
    """
    if names is None:
        _refuse_inputs([out], inputs)
    elif out.exists() and not out.is_dir():
        raise NotADirectoryError(f"--out names a folder, but {out} is a file.")
    else:
        folder = OutputFolder(out, command)
        _refuse_inputs([out / name for name in {*names, *folder.own}], inputs)
        folder.require_free(names)
    token = _command.set(_Command(command, None if names is None else out.resolve()))
    try:
        yield
    finally:
        _command.reset(token)


def _refuse_inputs(targets: list[Path], inputs: Collection[Path]) -> None:
    for target in filter(Path.exists, targets):
        if any(path.exists() and target.samefile(path) for path in inputs):
            raise FileExistsError(
                f"The results would replace the input {target}; choose another --out."
            )


@contextmanager
def staged_folder(folder: str | os.PathLike[str], *, writer: str = "network") -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once all have been written.

    They take the place of all that the same writer left there earlier. If one would replace any
    other file, none is moved. Inside `guarded_outputs`, the writer is the command.
    """
    target = Path(folder).expanduser()
    command = _command.get() or _Command(writer, None)
    with _staging(target) as staging:
        yield staging
        names = [path.name for path in staging.iterdir()]
        OutputFolder(target, command.name).take(staging, keep=command.written)
        command.written.update(names)


@contextmanager
def staged_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path whose file takes the place of `path` once it has been written.

    In a command's output folder, the rules of `staged_folder` hold.
    """
    target, command = Path(path).expanduser(), _command.get()
    if command and command.folder == target.parent.resolve():
        with staged_folder(target.parent) as staging:
            yield staging / target.name
        return
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {target}: a folder has that name.")
    with _staging(target.parent) as staging:
        yield staging / target.name
        (staging / target.name).replace(target)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".ordhinge-", dir=folder) as staging:
        yield Path(staging)


def write_csv(table: "pd.DataFrame", path: Path, *, index: bool = False) -> None:
    """Write UTF-8 with text in quotes, and a ' before text that a spreadsheet would run."""
    if index:
        table = table.reset_index(allow_duplicates=True)
    safe = table.rename(columns=_as_text)
    for j, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            safe.isetitem(j, table.iloc[:, j].map(_as_text).to_numpy())
    safe.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")


def _as_text(value: Any) -> Any:
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula and len(value) > 1 and as_number(value) is None else value


def write_json(record: dict[str, Any], path: Path) -> None:
    """Write strict JSON: arrays become lists, and NaN and infinities become text."""
    path.write_text(_as_json(to_plain(record), "\n") + "\n", encoding="utf-8")


def _as_json(value: Any, margin: str) -> str:
    """Indented, but with an array of numbers on one line, which json writes many times faster."""
    inner = margin + " "
    if value and isinstance(value, dict):
        lines = (f"{_as_json(key, '')}: {_as_json(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(lines) + margin + "}"
    if value and isinstance(value, list) and isinstance(value[0], str | dict):
        return (
            "[" + inner + f",{inner}".join(_as_json(item, inner) for item in value) + margin + "]"
        )
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def to_plain(value: Any) -> Any:
    """`value` in JSON's types. Raises TypeError if it has no such form."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and np.isfinite(value).all():
        return value.tolist()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A {type(value).__name__} cannot be saved as JSON: {value!r}.")


def write_settings(kind: str, record: dict[str, Any], folder: Path) -> None:
    """Write settings.json, the versioned record of how a result was made."""
    header = {"format": f"ordhinge {kind}", "version": 1, "written_by": f"ordhinge {__version__}"}
    write_json(header | record, folder / "settings.json")
