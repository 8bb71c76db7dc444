"""The options for the figures of `ordhinge network` and `ordhinge compare`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import ordhinge
from ordhinge._inputs import listing
from ordhinge._inputs.lineages import RANKS
from ordhinge.cli.options import given
from ordhinge.cli.reading import Samples
from ordhinge.network.nodes import NODE_MEASURES

SHARED_OUTPUTS = "report.html", "factors.csv", "loadings.csv", "factors.png"


def add_figure_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the figure")
    group.add_argument(
        "--formats",
        nargs="+",
        choices=("png", "svg", "pdf"),
        help="the file types of figures (default: png)",
    )
    group.add_argument(
        "--color-by",
        metavar="WHAT",
        help="module (the default), a rank such as phylum, table, role, a measure as for "
        "--size-by, or a column of --node-data",
    )
    group.add_argument(
        "--size-by",
        metavar="WHAT",
        help="degree (the default), another measure in nodes.csv such as abundance or betweenness, "
        "or a column of --node-data",
    )
    group.add_argument(
        "--node-data",
        type=Path,
        metavar="FILE",
        help="your own table of the variables, with their names in its first column",
    )
    group.add_argument("--max-labels", type=int, metavar="N", help="label the N largest nodes")


def figure_options(args: Namespace, samples: Samples) -> dict[str, Any]:
    """The options for `save`, checked now so that a slip does not cost the fit."""
    options = given(args, "formats", "color_by", "size_by", "max_labels")
    if options.get("max_labels", 0) < 0:
        raise ValueError("--max-labels must be 0 or more.")
    classes = ["module", *["role"] * (args.command == "network")]
    classes += ["table"] * (len(samples.columns_by_file) > 1)
    classes += RANKS * bool(samples.X.attrs.get("taxonomy"))
    own = _node_data(args, samples)
    for option, known in ("color_by", [*classes, *NODE_MEASURES]), ("size_by", NODE_MEASURES):
        name, flag = options.get(option), f"--{option.replace('_', '-')}"
        if name in own:
            options[option] = own[name]
            if option == "size_by" and own[name].dtype.kind not in "biuf":
                raise ValueError(f"--size-by needs numbers, but {name!r} holds text.")
        elif name is not None and name not in known:
            if option == "color_by" and name in RANKS:
                raise ValueError(f"{flag} {name} needs lineages; give --taxonomy.")
            raise ValueError(f"{flag} must be one of {listing([*own, *known], 40)}, not {name!r}.")
    return options


def _node_data(args: Namespace, samples: Samples) -> dict[str, Any]:
    if args.node_data is None:
        return {}
    table = ordhinge.read_table(
        args.node_data, orientation="samples-in-rows", id_column=0, encoding=args.encoding
    ).rename(index=str)
    if not table.index.is_unique:
        repeated = listing(table.index[table.index.duplicated()].unique())
        raise ValueError(f"--node-data has several rows for {repeated}.")
    if not table.index.isin(samples.X.columns).any():
        raise ValueError(
            f"The first column of --node-data has {listing(table.index, 3)}, but the variables "
            f"have names such as {listing(samples.X.columns, 3)}."
        )
    if not {args.color_by, args.size_by} & set(table.columns):
        raise ValueError(
            f"Name a column of --node-data in --color-by or --size-by: {listing(table.columns)}."
        )
    return {str(name): column for name, column in table.items()}
