"""A clinical table with a known truth, and a reader of NN-MARS's printed formula."""

import re

import numpy as np
import pandas as pd

WARDS = {"medical": 0.0, "surgical": -0.8, "intensive": 1.2, "cardiac": 0.3}


def clinic(rows, seed=0, n_classes=2, interaction=True):
    """Blanks that matter, a step at zero, a wavy curve, a factor, and a hinge times a level."""
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(60, 12, rows), rng.lognormal(0, 0.5, rows)
    dose = rng.exponential(20, rows) ** 2 / 40 * (rng.random(rows) < 0.6)
    wave, ward = rng.uniform(0, 10, rows), rng.choice(list(WARDS), rows)
    smoker, untested = rng.random(rows) < 0.4, rng.random(rows) < 0.3
    score = (
        0.04 * np.maximum(age - 60, 0)
        + np.where(untested, -0.5, marker)
        + 2 * (dose == 0)
        + 0.03 * dose.clip(0, 60)
        + 1.2 * np.sin(1.3 * wave)
        + pd.Series(ward).map(WARDS).to_numpy()
        + interaction * 0.25 * np.maximum(age - 60, 0) * smoker
    )
    noisy = score + rng.logistic(size=rows)
    X = pd.DataFrame(
        {
            "age": age,
            "marker": np.where(untested, np.nan, marker),
            "dose": dose,
            "wave": wave,
            "ward": pd.Categorical(ward, [*WARDS, "dental"]),
            "smoker": np.where(rng.random(rows) < 0.05, None, np.where(smoker, "yes", "no")),
        }
    )
    return X, np.digitize(noisy, np.quantile(noisy, np.arange(1, n_classes) / n_classes))


def by_hand(formula, X, levels=None):
    """P(y <= each class but the last), by Python's eval. `levels` holds those seen in training."""

    def refer(values):
        names[key := f"v{len(names)}"] = np.asarray(values, float)
        return key

    def replace(match):
        name = (match[2] or match[3]).strip("`")
        if match[1] == "missing":
            return refer(X[name].isna())
        if match[1] == "unseen":
            return refer(X[name].notna() & ~X[name].isin(levels[name]))
        if name in X:
            return refer(X[name])
        column, _, level = name.partition("=")
        return refer(X[column] == level) if level else name

    names = {"max": np.fmax, "min": np.minimum, "exp": np.exp}
    text = re.sub(r"\n#.*", "", formula).removeprefix("score = ")
    score, *chances = text.split("\nP")
    word = r"`[^`]+`|\b[a-zA-Z_]\w*"
    # A blank is NaN until the outer max of its hinge makes it 0.
    score = re.sub(rf"(missing|unseen)\(({word})\)|({word})", replace, score)
    score = re.sub(r"- max\(", "- raised(", score)
    names["score"] = eval(f"({score})", names | {"raised": np.maximum})
    found = np.column_stack([eval(line.split(") = ")[1], names) for line in chances])
    return 1 - found if chances[0].startswith("(y = ") else found
