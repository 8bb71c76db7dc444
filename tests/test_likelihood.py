"""Each row's loss and derivatives, for every link."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from oracles import CDFS
from ordhinge._backend import core

links = pytest.mark.parametrize("link", CDFS)


def terms(upper, lower, link):
    return core.regression.row_terms(np.atleast_1d(upper), np.atleast_1d(lower), link)


@links
def test_values_and_finite_differences(link):
    rng = np.random.default_rng(0)
    lower = rng.uniform(-4, 1, 200)
    upper = lower + rng.uniform(0.05, 3, 200)
    lower[:20], upper[-20:] = -np.inf, np.inf
    found, step = terms(upper, lower, link), 1e-6
    np.testing.assert_allclose(
        found[0], -np.log(CDFS[link](upper) - CDFS[link](lower)), 1e-9, 1e-13
    )
    in_upper = (terms(upper + step, lower, link) - terms(upper - step, lower, link)) / (2 * step)
    in_lower = (terms(upper, lower + step, link) - terms(upper, lower - step, link)) / (2 * step)
    differences = in_upper[0], in_lower[0], in_upper[1], in_lower[2], in_upper[2]
    np.testing.assert_allclose(found[1:], differences, 1e-6, 1e-7)


@pytest.mark.parametrize(("upper", "lower"), [(21, 20), (-200, -201), (500, 499.5), (1e-3, 0)])
def test_the_logit_keeps_its_digits_in_the_tails(upper, lower):
    with localcontext(prec=400):
        above, below = (1 / (1 + Decimal(-end).exp()) for end in (upper, lower))
        expected = float(-(above - below).ln())
    assert terms(upper, lower, "logit")[0, 0] == pytest.approx(expected, rel=1e-12)


@links
def test_everything_is_finite_and_convex_far_out(link):
    centres = np.array([-1e4, -300, -40, 0, 5, 40, 250])
    found = terms(centres + 0.5, centres - 0.5, link)
    assert np.isfinite(found).all() and (found[[0, 3, 4]] >= -1e-9).all()


@links
def test_a_perfect_prediction_costs_nothing(link):
    np.testing.assert_allclose(terms([80, np.inf], [-np.inf, -80], link), 0, atol=1e-30)
