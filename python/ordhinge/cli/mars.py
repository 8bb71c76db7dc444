"""`ordhinge mars`: fit NN-MARS, and write its tables, plots and model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import ordhinge
from ordhinge._output import staged_folder, write_csv, write_settings
from ordhinge.cli.options import add_target_arguments, add_threads_argument, given
from ordhinge.cli.reading import Samples, read_samples

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier


def add_arguments(parser: ArgumentParser) -> None:
    add_target_arguments(parser, weights=True)
    group = parser.add_argument_group("model")
    group.add_argument("--penalty", type=float, help="the ridge (default: by cross-validation)")
    group.add_argument("--cv", type=int, metavar="N", help="folds (default: 5)")
    group.add_argument("--free-middle", action="store_true", help="learn a slope between the knots")
    for name, purpose in {
        "linear": "give these a straight line",
        "increasing": "their curves may only rise",
        "decreasing": "their curves may only fall",
    }.items():
        group.add_argument(
            f"--{name}", nargs="+", action="extend", default=[], metavar="COLUMN", help=purpose
        )
    group.add_argument("--min-segment", type=int, metavar="N", help="rows needed beyond a knot")
    group.add_argument("--solver", choices=("scan", "gradient"), help="gradient is the paper's")
    group.add_argument(
        "--n-bootstrap",
        type=int,
        metavar="N",
        help="resamples for intervals (default: 200; 0 for none)",
    )
    group.add_argument("--seed", type=int, dest="random_state", metavar="N", help="(default: 0)")
    add_threads_argument(parser)


def run(args: Namespace) -> None:
    from ordhinge.mars.report import outcome

    if both := sorted(set(args.increasing) & set(args.decreasing)):
        raise ValueError(f"{both[0]!r} is in both --increasing and --decreasing.")
    samples = read_samples(args)
    options = {"n_bootstrap": 0 if args.solver == "gradient" else 200} | given(
        args, "penalty", "cv", "min_segment", "solver", "n_bootstrap", "random_state", "n_jobs"
    )
    model = ordhinge.NNMARSClassifier(
        classes=samples.classes,
        free_middle=args.free_middle,
        linear=args.linear,
        monotone=dict.fromkeys(args.increasing, 1) | dict.fromkeys(args.decreasing, -1),
        **options,
    ).fit(samples.X, samples.y, samples.sample_weight, samples.groups)

    segments, knots = model.summary(per="auto"), model.knot_table()
    summary = [
        f"Fitted {len(knots):,} terms to {len(samples.X):,} samples, "
        f"with penalty {model.penalty_:.3g}.",
        f"Odds ratios are for {args.target} being {outcome(model)}, as a term rises by `per`.",
    ]
    if model.bootstrap_ is not None:
        unit = "rows" if args.groups is None else f"groups in {args.groups}"
        bent = ", ".join(knots.index[~knots["line_does_as_well"]])
        summary += [
            f"low and high are 95% limits from {model.n_bootstrap:,} resamples of the {unit}.",
            f"A straight line does as well for every term{' but ' if bent else ''}{bent}.",
        ]
    print(*summary, sep="\n")
    shown = segments.drop(columns=["slope", "odds_of"]).rename_axis(None)
    print(shown.to_string(float_format="{:.4g}".format, na_rep="", max_rows=90))

    record = {
        "settings": model.get_params(),
        "target": args.target,
        "groups": args.groups,
        "weights": args.weights,
        "left_out": samples.dropped,
        "summary": summary,
    }
    with staged_folder(args.out, replaces="hinge_*.png") as folder:
        write_csv(segments, folder / "segments.csv", index=True)
        write_csv(knots, folder / "knots.csv", index=True)
        (folder / "formula.txt").write_text(model.formula() + "\n", encoding="utf-8")
        model.save(folder / "model.json")
        write_settings("mars", record, folder)
        _plot(model, samples, folder)
        names = sorted(path.name for path in folder.iterdir())
    print(f"Wrote {', '.join(names)} to {args.out}")


def _plot(model: "NNMARSClassifier", samples: Samples, folder: Path) -> None:
    from ordhinge.plot.canvas import png_file

    with png_file(folder / "hinge_curves.png"):
        ordhinge.plot.hinge_curves(model, samples.X)
    if len(model.terms_) > 1 and samples.y is not None:
        weighted = slice(None) if samples.sample_weight is None else samples.sample_weight > 0
        with png_file(folder / "hinge_partition.png"):
            ordhinge.plot.hinge_partition(model, samples.X.loc[weighted], samples.y.loc[weighted])
