"""`ordhinge mars`: fit NN-MARS, and write its tables, plots and model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ordhinge
from ordhinge._inputs import listing
from ordhinge._output import staged_folder, write_csv, write_settings
from ordhinge.cli.options import add_target_arguments, add_threads_argument, given
from ordhinge.cli.reading import Samples, read_samples
from ordhinge.cli.subjects import find_groups

if TYPE_CHECKING:
    from ordhinge.mars.classifier import NNMARSClassifier
    from ordhinge.mars.validation import Validation

OUTPUTS = (
    "validation.csv",
    "importance.csv",
    "calibration.png",
    "hinge_importance.png",
    "hinge_interaction.png",
)
_PASSED_ON = (
    "penalty",
    "n_pairs",
    "interactions",
    "cv",
    "min_segment",
    "new_levels",
    "solver",
    "n_bootstrap",
    "random_state",
    "n_jobs",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_target_arguments(parser, weights=True)
    group = parser.add_argument_group("model")
    group.add_argument("--penalty", type=float, help="the ridge (default: by cross-validation)")
    for name, purpose in {
        "n-pairs": "the most pairs of knots in a curve (default: 1)",
        "interactions": "products of two columns to add (default: 0)",
    }.items():
        group.add_argument(f"--{name}", type=_count_or_auto, metavar="N|auto", help=purpose)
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
    group.add_argument(
        "--new-levels",
        choices=("error", "average"),
        help="whether `predict` refuses a new level (the default), or gives it the average effect",
    )
    group.add_argument(
        "--no-validation",
        action="store_true",
        help="skip the cross-validated comparison with logistic regression",
    )
    group.add_argument("--solver", choices=("scan", "gradient"), help="gradient is the paper's")
    group.add_argument(
        "--n-bootstrap",
        type=int,
        metavar="N",
        help="resamples for intervals (default: 200; 0 for none)",
    )
    group.add_argument("--seed", type=int, dest="random_state", metavar="N", help="(default: 0)")
    add_threads_argument(parser)


def _count_or_auto(word: str) -> int | str:
    return int(word) if word.isdecimal() else word


def run(args: Namespace) -> None:
    if both := sorted(set(args.increasing) & set(args.decreasing)):
        raise ValueError(f"{both[0]!r} is in both --increasing and --decreasing.")
    samples = read_samples(args, blanks=True)
    if (groups := find_groups(args, samples)) is not False:
        args.groups, samples.groups = groups.name, groups
    options: dict[str, Any] = {"n_bootstrap": 0 if args.solver == "gradient" else 200} | given(
        args, *_PASSED_ON
    )
    model = ordhinge.NNMARSClassifier(
        classes=samples.classes,
        free_middle=args.free_middle,
        linear=args.linear,
        monotone=dict.fromkeys(args.increasing, 1) | dict.fromkeys(args.decreasing, -1),
        **options,
    ).fit(samples.X, samples.y, samples.sample_weight, groups)

    segments, knots = model.summary(per="auto"), model.knot_table()
    summary = _describe(model, knots, samples, args)
    print(*summary, sep="\n")
    shown = segments.drop(columns=["slope", "odds_of"]).rename_axis(None)
    is_product = shown["from"].isna() & (shown["segment"] != "missing")
    products = shown[is_product].drop(columns=["from", "to"]).set_index("segment")
    for part in (shown[~is_product], products.rename_axis(None)):
        if len(part):
            print(
                part.to_string(
                    float_format="{:.4g}".format, na_rep="", max_rows=90, max_colwidth=120
                )
            )
    validation = None if args.no_validation else _validate(model, samples)

    record = {
        "settings": model.get_params(),
        "target": args.target,
        "groups": args.groups,
        "weights": args.weights,
        "left_out": samples.dropped,
        "summary": summary,
    }
    with staged_folder(args.out) as folder:
        write_csv(segments, folder / "segments.csv", index=True)
        write_csv(knots, folder / "knots.csv", index=True)
        importances = model.importances(samples.X).rename_axis("column").to_frame()
        write_csv(importances, folder / "importance.csv", index=True)
        if validation is not None:
            write_csv(validation.scores, folder / "validation.csv", index=True)
        (folder / "formula.txt").write_text(model.formula() + "\n", encoding="utf-8")
        model.save(folder / "model.json")
        write_settings("mars", record, folder)
        _plot(model, samples, validation, folder)
        names = sorted(path.name for path in folder.iterdir())
    print(f"Wrote {', '.join(names)} to {args.out}")


def _describe(
    model: "NNMARSClassifier", knots: Any, samples: Samples, args: Namespace
) -> list[str]:
    from ordhinge._estimator import odds_of

    lines = [
        f"Fitted {len(model.terms_):,} terms to {len(samples.X):,} samples, "
        f"with penalty {model.penalty_:.3g}.",
        f"Odds ratios are for {args.target} being {odds_of(model.ordered_classes_)}, "
        "as a term rises by `per`.",
    ]
    if levels := model.encoder_.levels:
        first = (f"{model.encoder_.columns[j]}={found[0]}" for j, found in levels.items())
        lines.append(f"Reference levels: {listing(first, 20, quote=False)}.")
    if model.missing_effects_:
        lines.append(
            f"Columns with blanks: {listing(model.missing_effects_)}. A row named `missing` "
            "compares a blank with the column's average."
        )
    if model.interactions:
        pairs = listing(map(":".join, model.interactions_), quote=False)
        note = "Their columns' own odds ratios hold where the products are 0."
        lines.append(f"Interactions: {pairs}. {note}" if pairs else "No interaction was found.")
    if model.bootstrap_ is not None:
        unit = "rows" if args.groups is None else f"groups in {args.groups}"
        bent = ", ".join(knots.index[~knots["line_does_as_well"]])
        lines += [
            f"low and high are 95% limits from {model.n_bootstrap:,} resamples of the {unit}.",
            f"A straight line does as well for every term{' but ' if bent else ''}{bent}.",
        ]
    return lines


def _validate(model: "NNMARSClassifier", samples: Samples) -> "Validation | None":
    from ordhinge.mars.validation import validate

    groups, weights = samples.groups, samples.sample_weight
    used = slice(None) if weights is None else weights.to_numpy() > 0
    if groups is not None and groups[used].nunique() < 4:
        print("There are too few groups to cross-validate the model; it needs four.")
        return None
    validation = validate(model, samples.X, samples.y, weights, False if groups is None else groups)
    print(
        "\nCross-validated. A higher auc and a lower log_loss are better; well calibrated risks "
        "have slope 1 and error 0.",
        validation.scores.rename_axis(None).to_string(float_format="{:.3f}".format),
        sep="\n",
    )
    return validation


def _plot(
    model: "NNMARSClassifier", samples: Samples, validation: "Validation | None", folder: Path
) -> None:
    from ordhinge.plot.canvas import literal, png_file

    plot = ordhinge.plot
    weighted = slice(None) if samples.sample_weight is None else samples.sample_weight > 0
    X = samples.X.loc[weighted]
    with png_file(folder / "hinge_curves.png"):
        plot.hinge_curves(model, X)
    with png_file(folder / "hinge_importance.png"):
        plot.hinge_importance(model, X)
    if model.n_features_in_ > 1 and samples.y is not None:
        with png_file(folder / "hinge_partition.png"):
            plot.hinge_partition(model, X, samples.y.loc[weighted])
    if model.interactions_:
        with png_file(folder / "hinge_interaction.png"):
            plot.hinge_interaction(model, X)
    if validation is not None:
        # Ordered classes are drawn at the threshold that splits them most evenly.
        cut = int(abs(validation.events.mean(axis=0) - 0.5).argmin())
        risks = {name: values[:, cut] for name, values in validation.risks.items()}
        with png_file(folder / "calibration.png"):
            ax = plot.calibration(
                validation.events[:, cut], risks, sample_weight=validation.weights
            )
            above = literal(model.ordered_classes_[cut + 1], 20)
            more = " or higher" * (cut + 2 < len(model.classes_))
            ax.set_title(f"Cross-validated risk of class {above}{more}", fontsize="medium")
