"""What a benchmark module yields."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure


@dataclass
class Comparison:
    """One piece of work, timed for us and for a peer in the same run."""

    work: str
    peer: str  # with its version
    ours: float  # seconds
    theirs: float | None  # seconds; None if the peer is missing, with the reason in `accuracy`
    accuracy: str = ""  # the evidence that both solved the same problem equally well
    same_problem: bool = True  # False fails the run


@dataclass
class Exhibit:
    """Any other result: a table, a plot or both, under a title."""

    title: str
    method: str  # a sentence or two on how it was measured
    table: pd.DataFrame | None = None
    figure: Figure | None = None
