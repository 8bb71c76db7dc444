"""The latent model written out slowly: by exact enumeration, and as a literal sampler."""

from itertools import combinations, product

import numpy as np
from scipy.special import gammaln, log_ndtr, ndtr, ndtri


def slab(n, largest):
    """The means and spreads of the prior for a link's size, with equal shares."""
    sizes = np.geomspace(2.5 / np.sqrt(n), largest, 8)
    return np.r_[sizes, -sizes], 0.22 * np.r_[sizes, sizes]


def density(x, mean, sd):
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / sd / np.sqrt(2 * np.pi)


def slab_masses(grid, n, largest):
    masses = density(grid[:, None], *slab(n, largest)).mean(axis=1)
    return masses / masses.sum()


def edge_odds(edges, p, rng, size=None):
    """The prior odds of one more edge, given how many there are."""
    return np.minimum(rng.gamma(edges + 0.5, size=size) / 0.8 / (p * (p - 1) / 2 - edges + p), 0.5)


def enumerate_graphs(x):
    """Each pair's probability for three Gaussian columns, summed over all eight graphs.

    The likelihood is the full Gaussian one, integrated over the partial correlations on a grid.
    """
    n, grid, pairs = len(x), np.linspace(-0.9, 0.9, 45), list(combinations(range(3), 2))
    rho = np.array(list(product(grid, repeat=3)))
    precision = np.tile(np.eye(3), (len(rho), 1, 1))
    for k, (i, j) in enumerate(pairs):
        precision[:, i, j] = precision[:, j, i] = -rho[:, k]
    determinant = np.linalg.det(precision)
    form, scale = precision * np.corrcoef(x.T), np.ones((len(rho), 3))
    for j in np.tile(range(3), 10):  # the residual spreads, at their best
        others = np.sum(form[:, j] * scale, axis=1) - scale[:, j]
        scale[:, j] = np.minimum((np.sqrt(others**2 + 4) - others) / 2, 1e3)
    fit = np.log(determinant.clip(1e-300)) + 2 * np.log(scale).sum(axis=1)
    fit = np.where(determinant > 0, fit - np.einsum("ai,aij,aj->a", scale, form, scale), -np.inf)
    likelihood = np.exp(n / 2 * (fit - fit.max())).reshape((len(grid),) * 3)
    priors = [1.0 * (abs(grid) < 1e-9), slab_masses(grid, n, 0.7)]
    odds = [edge_odds(m, 3, np.random.default_rng(0), 10_000).mean() for m in range(3)]
    graphs = np.array(list(product((0, 1), repeat=3)))
    weights = [
        np.prod(odds[: g.sum()]) * np.einsum("abc,a,b,c", likelihood, *(priors[k] for k in g))
        for g in graphs
    ]
    return dict(zip(pairs, weights @ graphs / np.sum(weights), strict=True))


def enumerate_subsets(X, y):
    """Each column's probability for a yes/no outcome and three columns, over all eight subsets."""
    n, grid = len(y), np.linspace(-1.5, 1.5, 31)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    scores = np.array(list(product(grid, repeat=3))) @ X.T
    # The intercept keeps the share of each class.
    scores += ndtri(y.mean()) * np.sqrt(1 + scores.var(axis=1, keepdims=True))
    fit = log_ndtr(scores * (2 * y - 1)).sum(axis=1)
    likelihood = np.exp(fit - fit.max()).reshape((len(grid),) * 3)
    masses = density(grid[:, None], *slab(n, 3)).mean(axis=1) * (grid[1] - grid[0])
    priors, subsets = [1.0 * (abs(grid) < 1e-9), masses], np.array(list(product((0, 1), repeat=3)))
    weights = [
        np.exp(gammaln(s.sum() + 1) + gammaln(5.3 - s.sum()))
        * np.einsum("abc,a,b,c", likelihood, *(priors[k] for k in s))
        for s in subsets
    ]
    return weights @ subsets / np.sum(weights)


def _regress(z, response, predictors):
    design = z[:, list(predictors)]
    return z[:, response] - design @ np.linalg.lstsq(design, z[:, response])[0]


def literal_sampler(classes, sweeps, rng):
    """Each pair's probability and mean partial correlation, for columns of ordered classes."""
    n, p = classes.shape
    cuts = [
        ndtri(np.r_[0, np.bincount(column).cumsum() / n].clip(1e-12, 1 - 1e-12))
        for column in classes.T
    ]
    lower, upper = (
        np.array([c[column + side] for c, column in zip(cuts, classes.T, strict=True)]).T
        for side in (0, 1)
    )
    z, (means, spreads) = ndtri((ndtr(lower) + ndtr(upper)) / 2), slab(n, 0.7)
    linked, (chances, weights) = np.zeros((p, p), bool), np.zeros((2, p, p))
    for _ in range(sweeps):
        centred = z - z.mean(axis=0)
        odds = edge_odds(linked.sum() / 2, p, rng)
        for i, j in combinations(range(p), 2):
            linked[i, j] = linked[j, i] = False
            # Each end's regression: its own residuals, and what its neighbours leave of the other.
            own, other = zip(
                *(
                    [_regress(centred, k, np.flatnonzero(linked[a])) for k in (a, b)]
                    for a, b in ((i, j), (j, i))
                ),
                strict=True,
            )
            r = np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(own, other, strict=True)])
            f = np.maximum([other[0].var() / own[1].var(), other[1].var() / own[0].var()], 1.01)
            estimate = (f - 1) @ (r * (1 + r**2 / 4) / np.sqrt(f)) / (f.sum() - 2)
            error = (n * f.prod() * (f.sum() - 2) / (f.prod() - 1)) ** -0.5
            ratio = (
                odds
                * density(estimate, means, np.hypot(error, spreads)).mean()
                / density(estimate, 0, error)
            )
            chance = ratio / (1 + ratio)
            linked[i, j] = linked[j, i] = rng.random() < chance
            slopes = np.prod([a @ b / (b @ b) for a, b in zip(own, other, strict=True)])
            chances[i, j] += chance
            weights[i, j] += chance * np.sign(estimate) * np.sqrt(abs(slopes))
        for j in range(p):
            design = np.c_[np.ones(n), z[:, linked[j]]]
            inverse = np.linalg.inv(design.T @ design)
            best = inverse @ design.T @ z[:, j]
            sd = np.sqrt(np.sum((z[:, j] - design @ best) ** 2) / rng.chisquare(n - len(best)))
            mean = design @ (best + sd * np.linalg.cholesky(inverse) @ rng.normal(size=len(best)))
            place = rng.uniform(ndtr((lower[:, j] - mean) / sd), ndtr((upper[:, j] - mean) / sd))
            z[:, j] = mean + sd * ndtri(place.clip(1e-12, 1 - 1e-12))
    return chances / sweeps, weights / np.maximum(chances, 1e-12)
