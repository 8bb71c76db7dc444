"""Write results so that a failure leaves earlier ones whole, and users' text stays text."""

import csv
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ordhinge import __version__
from ordhinge._inputs.labels import as_number

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def staged_folder(
    folder: str | os.PathLike[str], *, replaces: str | Sequence[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` once all have been written.

    Earlier files that match a pattern in `replaces` are then removed, for outputs that vary in
    number. Other files stay.
    """
    target = Path(folder).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".ordhinge-", dir=target) as staging:
        yield Path(staging)
        written = {path.name: path for path in Path(staging).iterdir()}
        if blocked := [name for name in written if (target / name).is_dir()]:
            raise IsADirectoryError(f"Cannot write {target / blocked[0]}: a folder has that name.")
        for name, path in written.items():
            path.replace(target / name)
    patterns = [replaces] if isinstance(replaces, str) else replaces
    for path in {path for pattern in patterns for path in target.glob(pattern)}:
        if path.name not in written:
            path.unlink()


@contextmanager
def staged_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path whose file takes the place of `path` once it has been written."""
    with staged_folder(Path(path).parent) as staging:
        yield staging / Path(path).name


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
    text = json.dumps(to_plain(record), indent=1, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def to_plain(value: Any) -> Any:
    """`value` in JSON's types. Raises TypeError if it has no such form."""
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


def describe_cut(rule: str, fdr: float | None) -> str:
    if rule == "fdr":
        return f"at a false discovery rate of {fdr:g}"
    return f"by the {rule} rule, which has no error control"
