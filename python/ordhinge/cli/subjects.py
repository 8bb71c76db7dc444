"""Which rows come from one subject, for the commands that fit a model."""

from argparse import Namespace
from typing import Any

import pandas as pd

from ordhinge._inputs.subjects import repeated_ids
from ordhinge.cli.reading import Samples


def find_groups(args: Namespace, samples: Samples) -> Any:
    """The column that --groups names, or else any ids that repeat. False if there is neither."""
    if samples.groups is not None:
        return samples.groups
    if args.independent:
        return False
    X, others = samples.X, samples.unused
    if samples.metadata is not None:
        known = [*X.columns, *others.columns]
        others = pd.concat([others, samples.metadata.drop(columns=known, errors="ignore")], axis=1)
    if (ids := repeated_ids(others)) is None:
        ids = repeated_ids(X, X.select_dtypes(exclude="number").columns)
    if ids is None:
        if X.index.is_unique:
            return False
        ids = X.index  # the file's id column, however few its values
    ids = ids.rename(ids.name or "id")
    print(
        f"The ids in {ids.name!r} repeat, so rows with one id are taken as one of "
        f"{ids.nunique():,} groups. --groups names another column, and --independent turns this "
        "off."
    )
    return ids
