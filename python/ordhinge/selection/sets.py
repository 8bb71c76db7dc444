"""Sets of near-copies: variables of which one very probably matters, though none is sure."""

import numpy as np

COVERAGE = 0.9  # the probability that a set holds a true variable
CLEAR_LEAD = 0.7  # the probability from which a variable stands for itself
_LEAST_PROBABILITY = 0.01
_LEAST_CORRELATION = 0.5  # between a set's first member and each other one
_MOST_MEMBERS = 30


def find_sets(held: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each variable's set, numbered from 1 in the order of their best members, or 0.

    `held` is variables x draws, and says which variables each draw of the model had. `values` is
    variables x samples, standardised. A set grows from a variable that is not sure by the
    correlated ones that are there when it is not, like a credible set of SuSiE.
    """
    probability, sets = held.mean(axis=1), np.zeros(len(held), int)
    unsure = np.flatnonzero((probability >= _LEAST_PROBABILITY) & (probability < COVERAGE))
    for first in unsure[np.argsort(-probability[unsure], kind="stable")]:
        if sets[first] or probability[first] < COVERAGE / _MOST_MEMBERS:
            continue
        free = unsure[sets[unsure] == 0]
        likeness = np.einsum("ji,i->j", values[free], values[first]) / values.shape[1]
        rivals, members, covered = free[abs(likeness) >= _LEAST_CORRELATION], [first], held[first]
        # A set that is barely sure enough takes in more, as long as one adds a clear share.
        while len(members) < _MOST_MEMBERS and len(rivals):
            gains = np.mean(held[rivals] & ~covered, axis=1)
            if gains.max() < (_LEAST_PROBABILITY if covered.mean() < COVERAGE else 0.03):
                break
            members.append(rivals[gains.argmax()])
            covered = covered | held[members[-1]]
        if covered.mean() >= COVERAGE and np.sum(probability[members] >= CLEAR_LEAD) < 2:
            sets[members] = sets.max() + 1
    return sets
