import numpy as np

from ordhinge.scoring.scores import Scores

_Three = tuple[np.ndarray, np.ndarray, np.ndarray]

def latent_scores(covariates: np.ndarray, labels: np.ndarray, *, threads: int) -> _Three: ...
def edge_tests(
    scores: Scores, first: np.ndarray, second: np.ndarray, *, threshold: float, threads: int
) -> _Three: ...
def column_tests(
    scores: Scores, response: np.ndarray, *, given: list[int], columns: list[int] | np.ndarray
) -> np.ndarray: ...
def knockoff_tests(
    left: np.ndarray, right: np.ndarray, permutations: np.ndarray, *, floor: float, threads: int
) -> _Three: ...
