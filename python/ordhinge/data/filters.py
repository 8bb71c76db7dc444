"""Leave out samples and variables that carry too little, and remember why."""

import math
from typing import Any

import numpy as np
import pandas as pd

MIN_SAMPLES = 5
_MIN_VARYING = 3  # samples in which a variable must differ from its usual value
_NEIGHBOURS = 300  # rows with which a repeated one is compared


class Sieve:
    """Which samples and variables are still in, and the first reason that each other one is out.

    A method that takes `part` looks at one table's columns alone. A blank is neither zero nor seen.
    """

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.present = values, (values > 0) | (values < 0)
        self.samples, self.variables = (np.ones(size, bool) for size in values.shape)
        self._reasons: dict[str, dict[int, str]] = {"sample": {}, "variable": {}}

    def _drop(self, kind: str, out: np.ndarray, reason: str, amounts: Any) -> bool:
        still_in = self.samples if kind == "sample" else self.variables
        dropped = np.flatnonzero(out & still_in)
        still_in[dropped] = False
        for k in dropped.tolist():
            self._reasons[kind][k] = reason if amounts is None else reason.format(amounts[k])
        return len(dropped) > 0

    def drop_samples(self, out: np.ndarray, reason: str, amounts: Any = None) -> bool:
        return self._drop("sample", out, reason, amounts)

    def remaining(self, part: np.ndarray) -> np.ndarray:
        """The values of the table's variables that are still in, for every sample."""
        kept = part & self.variables
        return self.values if kept.all() else self.values.compress(kept, 1)

    def drop_total_column(self, part: np.ndarray) -> None:
        """A spreadsheet's column of totals would be linked to everything."""
        if part.sum() > 3:
            values = self.remaining(part)
            j = int(values.sum(axis=0, where=~np.isnan(values)).argmax())
            some = values[:20]  # they rule out most tables
            if all(
                np.allclose(2 * rows[:, j], np.nansum(rows, axis=1), rtol=1e-6, atol=0)
                for rows in (some, values)
            ):
                is_total = np.arange(len(part)) == np.flatnonzero(part)[j]
                self._drop("variable", is_total, "the total of the other variables", None)

    def drop_shallow_samples(self, depth: np.ndarray, min_depth: float) -> None:
        reason = f"a total of {{:g}}, under min_depth ({min_depth:g})"
        self.drop_samples(depth < min_depth, reason, depth)

    def drop_single_taxon_samples(self, part: np.ndarray) -> None:
        """Such a sample has no ratios. In proportions, it is how one read shows."""
        richness = np.count_nonzero(self.present & part & self.variables, axis=1)
        if np.median(richness) >= 10:
            self.drop_samples(richness == 1, "only one variable is above zero")

    def drop_copies(self, samples: pd.Index, order: np.ndarray) -> int:
        """Keep the first, in `order`, of rows that are the same beyond what chance explains."""
        rows = order[self.samples[order]]
        # Equal rows have equal hashes, and others almost never do.
        bits = self.values[rows]
        bits = np.add(bits, 0.0, out=bits).view(np.uint64).byteswap(inplace=True)  # -0 becomes 0
        keys = np.einsum(
            "ij,j->i", bits, pd.util.hash_array(np.arange(bits.shape[1])) | np.uint64(1)
        )
        _, first, pattern, counts = np.unique(keys, True, True, True)
        del bits
        if len(counts) == len(rows):
            return 0
        values, repeated = self.values[rows], np.flatnonzero(counts > 1)
        unlikely = np.zeros(len(counts), bool)
        unlikely[repeated] = _beyond_chance(values, first[repeated], np.sort(first)[:_NEIGHBOURS])
        # A whole table that was pasted in again shows in the counts, however few its columns are.
        repeats = np.gcd.reduce(counts) if len(counts) >= 20 else 1
        allowed = np.where(unlikely, 1, counts // repeats)[pattern]
        out, originals = np.zeros(len(samples), bool), np.zeros(len(samples), np.intp)
        out[rows] = pd.Series(pattern).groupby(pattern).cumcount().to_numpy() >= allowed
        originals[rows] = rows[first[pattern]]
        self.drop_samples(out, "an exact copy of {}", samples[originals])
        return int(out.sum())

    def drop_copied_variables(self, names: list[str]) -> int:
        """Keep the first of variables that are the same in every sample that is still in."""
        originals = np.arange(len(names))
        first: dict[int, int] = {}
        for j in np.flatnonzero(self.variables).tolist():
            originals[j] = first.setdefault(hash((self.values[self.samples, j] + 0.0).tobytes()), j)
        out = originals != np.arange(len(names))
        self._drop("variable", out, "an exact copy of {}", [names[j] for j in originals])
        return int(out.sum())

    def drop_rare_variables(
        self,
        min_prevalence: float | None,
        relative: list[np.ndarray],
        among: Any = True,
        where: str = "",
    ) -> float:
        """Return the share that was applied: by default 10%, or 20 samples if that is fewer.

        A sample that this leaves empty in one of the `relative` tables goes too. Only the samples
        `among` are counted, which the reasons then call `where`.
        """
        where = where.replace("{", "{{").replace("}", "}}")
        if min_prevalence is None:
            min_prevalence = min(0.1, 20 / max(1, int(np.sum(self.samples & among))))
        while (n := int(np.sum(rows := self.samples & among))) >= MIN_SAMPLES:
            needed = max(_MIN_VARYING, math.ceil(min_prevalence * n - 1e-9))
            seen = self.present[rows].sum(axis=0)
            reason = (
                f"not zero in {{}} of {n} samples{where}, under min_prevalence ({needed} samples)"
            )
            self._drop("variable", seen < needed, reason, seen)
            values, varying = self.values.compress(self.variables, 1), np.zeros_like(seen)
            values = values if rows.all() else values[rows]
            lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
            varying[self.variables] = np.minimum(
                (values > lowest).sum(0), (values < highest).sum(0)
            )
            reason = f"the same value in {{}} of {n} samples{where}"
            self._drop("variable", varying < _MIN_VARYING, reason, n - varying)
            empty = np.zeros_like(self.samples)
            for part in relative:
                empty |= (kept := part & self.variables).any() & ~self.values.any(1, where=kept)
            if not self.drop_samples(empty, "zero in every variable that was kept"):
                break
        return min_prevalence

    def report(self, samples: pd.Index | np.ndarray, names: list[str]) -> pd.DataFrame:
        labels: dict[str, Any] = {"sample": samples, "variable": names}
        rows = [
            (kind, str(labels[kind][k]), reason)
            for kind, reasons in self._reasons.items()
            for k, reason in sorted(reasons.items())
        ]
        return pd.DataFrame(rows, columns=["kind", "name", "reason"])


def _beyond_chance(values: np.ndarray, repeated: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """For each row of `values` in `repeated`, whether chance is unlikely to have given it twice.

    Columns depend on each other, so chance is judged by how near the `neighbours` come: the cells
    in which even the nearest differs must be unlikely to agree.
    """
    rows, others, enough = values[repeated], values[neighbours], np.log(100 * len(values))
    surprise = np.empty(rows.shape)
    for j, column in enumerate(map(np.sort, values.T)):
        surprise[:, j] = column.searchsorted(rows[:, j], "right") - column.searchsorted(rows[:, j])
    surprise = -np.log(surprise / len(values))
    unlikely = (surprise.sum(axis=1) > 2 * enough) & (
        np.fmax.reduce(rows, 1) > np.fmin.reduce(rows, 1)
    )
    for k in np.flatnonzero(unlikely):
        distances = np.where(neighbours == repeated[k], np.inf, 0)
        for start in range(0, values.shape[1], 500):  # a wide table's first columns settle it
            part = slice(start, start + 500)
            differs = (others[:, part] < rows[k, part]) | (others[:, part] > rows[k, part])
            distances += differs @ surprise[k, part]
            if distances.min() > enough:
                break
        else:
            unlikely[k] = False
    return unlikely
