"""Leave out samples and variables that carry too little, and remember why."""

import math
from typing import Any

import numpy as np
import pandas as pd

MIN_SAMPLES = 5
_MIN_VARYING = 3  # samples in which a variable must differ from its usual value


class Sieve:
    """Which samples and variables are still in, and the first reason that each other one is out."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.present = values, values != 0
        self.samples, self.variables = (np.ones(size, bool) for size in values.shape)
        self._reasons: dict[str, dict[int, str]] = {"sample": {}, "variable": {}}

    def _drop(self, kind: str, out: np.ndarray, reason: str, amounts: np.ndarray | None) -> bool:
        still_in = self.samples if kind == "sample" else self.variables
        dropped = np.flatnonzero(out & still_in)
        still_in[dropped] = False
        for k in dropped.tolist():
            self._reasons[kind][k] = reason if amounts is None else reason.format(amounts[k])
        return len(dropped) > 0

    def drop_samples(self, out: np.ndarray, reason: str, amounts: np.ndarray | None = None) -> bool:
        return self._drop("sample", out, reason, amounts)

    def drop_total_column(self) -> None:
        """A spreadsheet's column of totals would be linked to everything."""
        if self.values.shape[1] > 3:
            j = int(self.values.sum(axis=0).argmax())
            if np.allclose(2 * self.values[:, j], self.values.sum(axis=1), rtol=1e-6, atol=0):
                is_total = np.arange(len(self.variables)) == j
                self._drop("variable", is_total, "the total of the other variables", None)

    def drop_shallow_samples(self, depth: np.ndarray, min_depth: float) -> None:
        reason = f"a total of {{:g}}, under min_depth ({min_depth:g})"
        self.drop_samples(depth < min_depth, reason, depth)

    def drop_single_taxon_samples(self) -> None:
        """Such a sample has no ratios. In proportions, it is how one read shows."""
        richness = self.present[:, self.variables].sum(axis=1)
        if np.median(richness) >= 10:
            self.drop_samples(richness == 1, "only one variable is above zero")

    def drop_rare_variables(self, min_prevalence: float | None, relative: bool) -> float:
        """Return the share that was applied: by default 10%, or 20 samples if that is fewer."""
        if min_prevalence is None:
            min_prevalence = min(0.1, 20 / max(1, int(self.samples.sum())))
        while (n := int(self.samples.sum())) >= MIN_SAMPLES:
            needed = max(_MIN_VARYING, math.ceil(min_prevalence * n - 1e-9))
            seen = self.present[self.samples].sum(axis=0)
            reason = f"not zero in {{}} of {n} samples, under min_prevalence ({needed} samples)"
            self._drop("variable", seen < needed, reason, seen)
            values = self.values[self.samples]
            varying = np.minimum((values > values.min(0)).sum(0), (values < values.max(0)).sum(0))
            reason = f"the same value in {{}} of {n} samples"
            self._drop("variable", varying < _MIN_VARYING, reason, n - varying)
            empty = relative & self.variables.any() & ~self.present[:, self.variables].any(axis=1)
            if not self.drop_samples(empty, "zero in every variable that was kept"):
                break
        return min_prevalence

    def report(self, samples: pd.Index, names: list[str]) -> pd.DataFrame:
        labels: dict[str, Any] = {"sample": samples, "variable": names}
        rows = [
            (kind, str(labels[kind][k]), reason)
            for kind, reasons in self._reasons.items()
            for k, reason in sorted(reasons.items())
        ]
        return pd.DataFrame(rows, columns=["kind", "name", "reason"])
