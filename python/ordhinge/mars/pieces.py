"""The functions of one column from which every term of NN-MARS is built."""

from typing import Any, NamedTuple

import numpy as np

from ordhinge._inputs.features import UNSEEN

SLOPED, STEPS = ("rise", "fall"), ("equal", "at most", "at least")
KINDS = (*SLOPED, *STEPS, "missing", "present")


class Piece(NamedTuple):
    """A function of column x that is never negative. A categorical x holds its levels' codes.

    "rise" is clip(x, low, high) - low, and "fall" is high - clip(x, low, high). "equal", "at most"
    and "at least" are 1 where x compares so with `low`. "missing" is 1 for a blank, and "present"
    for any other cell.
    """

    column: int
    kind: str
    low: float
    high: float
    blank: float = 0.0  # its value where x is blank
    mean: float = 0.0  # over the training rows; a level that they lacked takes this value

    def __call__(self, x: Any, categorical: bool = False, where: Any = np.where) -> Any:
        """The values at x, an array of floats or, with `where=torch.where`, a tensor."""
        # A fraction must match whether it was stored in single or in double precision.
        slack = 1.2e-7 * abs(self.low) if self.kind in STEPS and self.low % 1 else 0
        if self.kind in SLOPED:
            held = x.clip(self.low, self.high)
            values = held - self.low if self.kind == "rise" else self.high - held
        else:
            values = x.clip(0, 0)
            if self.kind != "missing":
                low = self.low - slack if self.kind in ("equal", "at least") else -float("inf")
                high = self.low + slack if self.kind in ("equal", "at most") else float("inf")
                values = values + ((x >= low) & (x <= high))
        values = where(x != x, self.blank, values)
        return where(x == UNSEEN, self.mean, values) if categorical else values


Extra = tuple[Piece, ...]  # a further piece of one column's curve, or a product of two pieces


def extra_values(extra: Extra, matrix: Any, categorical: Any, where: Any = np.where) -> Any:
    """An extra term at each row of `matrix`; `categorical` holds the columns that are so."""
    first, *second = (p(matrix[..., p.column], p.column in categorical, where) for p in extra)
    return first * second[0] if second else first


def read_extras(records: Any, n_columns: int) -> list[Extra]:
    """Extra terms from lists of lists, checked."""
    extras = [
        tuple(Piece(int(column), kind, *map(float, rest)) for column, kind, *rest in record)
        for record in records
    ]
    for extra in extras:
        if len(extra) not in (1, 2) or not all(
            0 <= p.column < n_columns
            and p.kind in KINDS
            and p.low <= p.high
            and all(abs(value) < float("inf") for value in p[2:])
            for p in extra
        ):
            raise ValueError(f"the extra term {extra} is not valid")
    # A column's own blank effect stands in for all the pieces of its curve.
    return [e if len(e) == 2 else (e[0]._replace(blank=0.0, mean=0.0),) for e in extras]
