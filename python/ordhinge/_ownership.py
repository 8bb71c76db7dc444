"""Which command wrote which file of an output folder, so that no other file is ever replaced."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ordhinge._inputs.labels import listing

RECORD = ".ordhinge-outputs.json"
_FORMAT = "ordhinge outputs"

# Version 0.1.0 kept no record, so its files are known by how they begin. Those that a user could
# also have made with our functions count only beside the first file of their command.
_PLOT = rb"\x89PNG.*Matplotlib.*pHYs\0\0\x17\x12.*IDATx\^"  # 150 dots an inch, lightly compressed
_JSON = rb'\{\s*"format": "ordhinge '
_MODEL = _JSON + rb'model",[^{]*"model": "'
_ESTIMATES = rb'"term","kind","estimate",[^\n]*"positive_favours"\n'
_NETWORK = {
    "edges.csv": rb'"source","target","sign","weight","score","q_value","frequency"\n',
    "nodes.csv": rb'"name","degree","module","prevalence",("taxonomy",)?"left_out"\n',
    "left_out.csv": rb'"kind","name","reason"\n',
    "network.graphml": rb'<\?xml [^\n]*\s+<graphml xmlns=.*<key id="module"',
    "network.png": _PLOT,
    "settings.json": _JSON + b'network"',
}
_FIRST_RELEASE = {
    "network": _NETWORK,
    "demo": _NETWORK | {"demo_table.csv": rb'"x1","x2",[^\n]*"x200"\n'},
    "select": {
        "selection.csv": rb'"term","selected","rank","sign","score","q_value","frequency","T",',
        "statistics.png": _PLOT,
        "detection_rates.png": _PLOT,
        "settings.json": _JSON + b'selection"',
    },
    "ordinal": {
        "summary.csv": _ESTIMATES,
        "summary.txt": rb"Ordinal regression of ",
        "post_selection.csv": _ESTIMATES,
        "proportional_odds.csv": rb'"variable","statistic","df","p_value","method",',
        "model.json": _MODEL + b"OrdinalLasso",
        "probabilities.png": _PLOT,
        "path.png": _PLOT,
        "cross_validation.png": _PLOT,
    },
    "mars": {
        "segments.csv": rb'"term","segment","from","to","rows","slope","per","odds_ratio",',
        "knots.csv": rb'"term","left_knot",',
        "formula.txt": rb"score = -?\d",
        "model.json": _MODEL + b"NNMARSClassifier",
        "hinge_curves.png": _PLOT,
        "hinge_partition.png": _PLOT,
        "settings.json": _JSON + b'mars"',
    },
    "predict": {"predictions.csv": rb'"[^\n]*","predicted","P\([^\n]*\)","score"\n'},
}


def usual_names(writer: str) -> list[str]:
    """The files that a command has written since the first release."""
    return list(_FIRST_RELEASE.get(writer, ()))


class OutputFolder:
    """A folder as one writer sees it. `own` names its files that nobody has changed since."""

    def __init__(self, path: Path, writer: str) -> None:
        self.path, self.writer = path, writer
        self._record = _read_record(path / RECORD)
        self._recorded = {name for name, (by, _) in self._record.items() if by == writer}
        if self._recorded:
            self.own = {n for n in self._recorded if _digest(path / n) == self._record[n][1]}
        else:
            self.own = _from_first_release(path, writer) - set(self._record)

    def require_free(self, names: Iterable[str]) -> None:
        """Raise FileExistsError if writing one of these files would destroy another's."""
        taken = [n for n in sorted(set(names) - self.own) if os.path.lexists(self.path / n)]
        if taken:
            files = listing((f"{name} ({self._origin(name)})" for name in taken), quote=False)
            raise FileExistsError(
                f"The results would replace files in {self.path.absolute()}: {files}. "
                "Choose another folder, or move those files."
            )

    def _origin(self, name: str) -> str:
        if name in self._recorded:
            return "changed since it was written"
        if name in self._record:
            return f"written by ordhinge {self._record[name][0]}"
        return f"not written by ordhinge {self.writer}"

    def take(self, staging: Path, keep: Iterable[str] = ()) -> None:
        """Move the staged files in, and remove the writer's other files except `keep`."""
        new = {path.name: [self.writer, _digest(path)] for path in staging.iterdir()}
        self.require_free(new)
        stale = self.own - set(new) - set(keep)
        for name in new:
            (staging / name).replace(self.path / name)
        for name in stale:
            (self.path / name).unlink()
        # Read again, as another command may have finished here in the meantime.
        files = {n: e for n, e in _read_record(self.path / RECORD).items() if n not in stale} | new
        record = {"format": _FORMAT, "version": 1, "files": files}
        (staging / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        (staging / RECORD).replace(self.path / RECORD)


def _read_record(path: Path) -> dict[str, list[str]]:
    """The writer and the SHA-256 of each file. A lost or damaged record vouches for none."""
    try:
        files = json.loads(path.read_bytes())["files"]
        present = {file.name for file in path.parent.iterdir()}
        return {name: [by, digest] for name, (by, digest) in files.items() if name in present}
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return {}


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _digest(path: Path) -> str:
    if not _is_plain_file(path):
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_first_release(folder: Path, writer: str) -> set[str]:
    found: set[str] = set()
    for name, beginning in _FIRST_RELEASE.get(writer, {}).items():
        if _is_plain_file(folder / name):
            with (folder / name).open("rb") as file:
                if re.match(beginning, file.read(4096), re.DOTALL):
                    found.add(name)
        if not found:
            break
    return found
