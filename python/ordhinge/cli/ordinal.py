"""`ordhinge ordinal`: fit an ordinal regression, and write its summary, plots and model."""

import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

import ordhinge
from ordhinge._output import staged_folder, write_csv
from ordhinge.cli.options import add_target_arguments, add_threads_argument, given
from ordhinge.cli.reading import Samples, read_samples
from ordhinge.ordinal.problem import LINKS
from ordhinge.ordinal.summary import direction

_TUNING = ("cv", "criterion", "one_standard_error")
_OPTIONAL_OUTPUTS = (
    "post_selection.csv",
    "proportional_odds.csv",
    "path.png",
    "cross_validation.png",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_target_arguments(parser, covariates=True, weights=True)
    group = parser.add_argument_group("the model")
    fixed = group.add_mutually_exclusive_group()
    fixed.add_argument(
        "--penalty", type=float, help="0 is maximum likelihood (default: chosen by --criterion)"
    )
    fixed.add_argument("--radius", type=float, help="bound the standardised coefficients instead")
    group.add_argument("--link", choices=LINKS, help="(default: logit)")
    group.add_argument(
        "--l1-ratio", type=float, metavar="SHARE", help="1 (the default) to 0, ridge"
    )
    group.add_argument("--criterion", choices=("log_likelihood", "aic", "bic"))
    group.add_argument("--cv", type=int, metavar="FOLDS", help="(default: 5)")
    group.add_argument(
        "--one-standard-error",
        action="store_true",
        default=None,
        help="take the smallest model within one standard error of the best",
    )
    add_threads_argument(parser)


def run(args: Namespace) -> None:
    fixed = given(args, "penalty", "radius")
    if fixed and given(args, *_TUNING, "groups"):
        raise ValueError(
            "--cv, --criterion, --one-standard-error and --groups choose the penalty, so they do "
            "not go with --penalty or --radius."
        )
    samples = read_samples(args)
    if samples.covariates is not None:
        samples.X = samples.X.assign(**{name: samples.covariates[name] for name in args.covariates})
    options = given(args, "link", "l1_ratio", "n_jobs", *_TUNING) | fixed
    options |= {"classes": samples.classes, "penalty_factor": dict.fromkeys(args.covariates, 0)}
    data = samples.X, samples.y, samples.sample_weight
    if fixed:
        model = ordhinge.OrdinalLasso(**options).fit(*data)
    else:
        model = ordhinge.OrdinalLassoCV(**options).fit(*data, groups=samples.groups)

    tables = {"summary": model.summary()}
    report = [f"Ordinal regression of {args.target}\n\n{_shown(tables['summary'])}"]
    # Standard errors and tests take the rows as independent, which grouped rows are not.
    if model.status_ == "converged" and model.coef_.any() and samples.groups is None:
        report += _add_inference(model, data, tables)
    text = "\n\n".join(report)
    print(text)
    with staged_folder(args.out, replaces=_OPTIONAL_OUTPUTS) as folder:
        for name, table in tables.items():
            if "estimate" in table:
                table["positive_favours"] = direction(model)
            write_csv(table, folder / f"{name}.csv", index=True)
        (folder / "summary.txt").write_text(text + "\n", encoding="utf-8")
        model.save(folder / "model.json")
        _draw(model, samples, folder)
        written = sorted(path.name for path in folder.iterdir())
    print(f"\nWrote {', '.join(written)} to {args.out}")


def _add_inference(model: Any, data: tuple[Any, ...], tables: dict[str, Any]) -> list[str]:
    """Add the refit and the test of proportional odds, where they exist, and describe them."""
    parts, exact = [], model
    if model.penalty_ > 0:
        with warnings.catch_warnings(action="ignore"):  # its status is reported below
            exact = model.refit(*data)
        if exact.status_ != "converged":
            return [f"The selected terms have no unpenalised refit: {exact.status_}."]
        tables["post_selection"] = exact.summary()
        parts.append(f"Post-selection refit\n\n{_shown(tables['post_selection'])}")
    if len(model.ordered_classes_) > 2:
        try:
            tables["proportional_odds"] = exact.proportional_odds_test(*data)
            parts.append(f"Test of proportional odds\n\n{_shown(tables['proportional_odds'])}")
        except ValueError as error:
            parts.append(str(error))
    return parts


def _shown(table: Any) -> str:
    """The table without its zero coefficients, narrow enough for a terminal."""
    rows = table.query("estimate != 0 or kind == 'threshold'") if "kind" in table else table
    hidden = ["kind", "z", *(["low", "high"] if "odds_ratio_low" in table else [])]
    narrow = rows.drop(columns=hidden, errors="ignore").rename_axis(None)
    return f"{narrow.to_string(float_format='{:.4g}'.format, na_rep='')}\n\n{table.notes()}"


def _draw(model: Any, samples: Samples, folder: Path) -> None:
    from ordhinge.plot.canvas import png_file

    if hasattr(model, "coef_path_"):
        with png_file(folder / "path.png"):
            ordhinge.plot.coefficient_path(model)
        with png_file(folder / "cross_validation.png"):
            ordhinge.plot.cross_validation(model)
    strongest = model.encoder_.term_columns[np.argmax(abs(model.coef_) * model.scales_)]
    with png_file(folder / "probabilities.png"):
        ordhinge.plot.class_probabilities(model, samples.X, int(strongest))
