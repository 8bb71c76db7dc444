import numpy as np

def latent_scores(
    covariates: np.ndarray, labels: np.ndarray, *, threads: int
) -> tuple[np.ndarray, np.ndarray]: ...
