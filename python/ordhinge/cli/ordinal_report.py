"""What `ordhinge ordinal` reports of its fit: tables, text and plots."""

import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ordhinge._inputs.labels import as_number
from ordhinge._output import staged_folder

_TITLES = {
    "post_selection": "Post-selection refit",
    "term_tests": "Tests of whole variables",
    "proportional_odds": "Test of proportional odds",
    "profile_intervals": "Profile intervals",
    "marginal_effects": "Average marginal effects",
    "adjusted_probabilities": "Adjusted probabilities",
    "contrast": "Contrast",
}
_PAPER_FILES = ("table.csv", "table.md", "table.html")
OUTPUTS = (*(f"{name}.csv" for name in _TITLES), *_PAPER_FILES, "quantiles.png")
_MAX_TESTED_TERMS = 200  # unless --profile asks, as each test is a fit


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the report")
    group.add_argument(
        "--units", nargs="+", metavar="COLUMN=N", help="give odds ratios per N units, as in age=10"
    )
    group.add_argument(
        "--profile", action="store_true", help="add profile intervals and likelihood-ratio tests"
    )
    group.add_argument(
        "--effects",
        nargs="*",
        metavar="COLUMN",
        help="average marginal effects of these, or of all",
    )
    group.add_argument(
        "--at", nargs="+", metavar="COLUMN=VALUE", help="adjusted probabilities, as in trt=1 trt=2"
    )
    group.add_argument(
        "--contrast", nargs="+", metavar="COLUMN=VALUE", help="compare these with --against"
    )
    group.add_argument("--against", nargs="+", metavar="COLUMN=VALUE")
    group.add_argument("--plot", metavar="COLUMN", help="plot along this (default: the strongest)")
    group.add_argument("--split-by", metavar="COLUMN", help="with a panel for each value of this")


@dataclass
class Requests:
    """The report's options, read before the fit so that a slip costs no time."""

    units: dict[str, Any]
    at: dict[str, list[Any]]
    contrast: tuple[dict[str, Any], dict[str, Any]] | None

    @classmethod
    def read(cls, args: Namespace) -> Self:
        if (args.contrast is None) != (args.against is None):
            raise ValueError("--contrast and --against go together.")
        if args.continuous and (args.at or args.effects is not None):
            raise ValueError("--at and --effects are about classes; --continuous has --contrast.")
        at: dict[str, list[Any]] = {}
        for name, value in _pairs(args.at, "--at"):
            at.setdefault(name, []).append(value)
        first, second = (
            dict(_pairs(args.contrast, "--contrast")),
            dict(_pairs(args.against, "--against")),
        )
        units = {name: as_number(value) or value for name, value in _pairs(args.units, "--units")}
        return cls(units, at, (first, second) if first else None)


def _pairs(words: list[str] | None, option: str) -> list[tuple[str, str]]:
    pairs = [word.partition("=") for word in words or []]
    if bad := [name + sign for name, sign, value in pairs if not value]:
        raise ValueError(f"{option} takes COLUMN=VALUE, not {bad[0]!r}.")
    return [(name, value) for name, _, value in pairs]


def write(model: Any, data: tuple[Any, ...], requests: Requests, args: Namespace) -> None:
    from ordhinge.ordinal.summary import direction

    tables = {"summary": model.summary()}
    remarks, paper = _add_inference(model, data, requests, args, tables)
    titles = {"summary": f"Ordinal regression of {args.target}"} | _TITLES
    parts = [f"{titles[name]}\n\n{_shown(table)}" for name, table in tables.items()]
    text = "\n\n".join(parts + remarks).replace("groups=False", "--independent")
    print(text)
    with staged_folder(args.out) as folder:
        for name, table in tables.items():
            if "kind" in table or name == "profile_intervals":
                table["positive_favours"] = direction(model)
            table.write(folder / f"{name}.csv")
        for name in _PAPER_FILES if paper is not None else ():
            paper.write(folder / name)
        (folder / "summary.txt").write_text(text + "\n", encoding="utf-8")
        model.save(folder / "model.json")
        _draw(model, data[0], args, folder)
        written = sorted(path.name for path in folder.iterdir())
    print(f"\nWrote {', '.join(written)} to {args.out}")


def _add_inference(
    model: Any, data: tuple[Any, ...], requests: Requests, args: Namespace, tables: dict[str, Any]
) -> tuple[list[str], Any]:
    """Add the tables of the unpenalised fit. Returns why any are absent, and the paper's table."""
    from ordhinge.ordinal.summary import has_errors

    exact, remarks = model, []
    if not (model.coef_.any() or model._free_coef.any()):
        return ["No variable was selected, so there are no tests or effects."], None
    if model.penalty_ > 0:
        with warnings.catch_warnings(action="ignore"):  # its status is reported below
            exact = model.refit(*data)
        if not has_errors(exact):
            why = (
                "predict some classes perfectly (separation)"
                if exact.status_ == "separation"
                else "cannot be estimated"
            )
            return [f"There are no p-values: without a penalty, the selected terms {why}."], None
        tables["post_selection"] = exact.summary()
    if not has_errors(exact):
        return ["The fit has no standard errors, so there are no tests or effects."], None

    def attempt(name: str, test: Callable[..., Any]) -> None:
        try:
            tables[name] = test(*data)
        except ValueError as error:
            remarks.append(str(error))

    owners = exact._terms.owners[exact.covariance_.terms]
    if args.profile or len(set(owners)) < len(owners) <= _MAX_TESTED_TERMS:
        attempt("term_tests", exact.test_terms)
    if not args.continuous and len(model.ordered_classes_) > 2 and args.nonparallel != []:
        attempt("proportional_odds", exact.proportional_odds_test)
    if args.profile:
        attempt("profile_intervals", exact.profile_intervals)
    X, weights = data[0], {"sample_weight": data[2]}
    if args.effects is not None:
        tables["marginal_effects"] = exact.marginal_effects(X, args.effects or None, **weights)
    if requests.at:
        tables["adjusted_probabilities"] = exact.adjusted_probabilities(X, requests.at, **weights)
    if requests.contrast:
        tables["contrast"] = exact.contrast(X, *requests.contrast, **weights)
    return remarks, exact.paper_table(units=requests.units)


def _shown(table: Any) -> str:
    """The table without its zero coefficients, narrow enough for a terminal."""
    rows = table.query("estimate != 0 or kind != 'coefficient'") if "kind" in table else table
    with_ratios = "odds_ratio_low" in table and table.index.name == "term"
    narrow = rows.drop(
        columns=["kind", "z", *(["low", "high"] if with_ratios else [])], errors="ignore"
    )
    if narrow.index.nlevels == 1:
        narrow = narrow.rename_axis(None)
    return f"{narrow.to_string(float_format='{:.4g}'.format, na_rep='')}\n\n{table.notes()}"


def _draw(model: Any, X: Any, args: Namespace, folder: Path) -> None:
    from ordhinge.plot import ordinal as plots
    from ordhinge.plot.canvas import png_file

    if hasattr(model, "coef_path_"):
        with png_file(folder / "path.png"):
            plots.coefficient_path(model)
        with png_file(folder / "cross_validation.png"):
            plots.cross_validation(model)
    terms, strengths = model._terms, abs(model.coef_) * model.scales_
    if model.covariance_ is not None and model.status_ == "separation":
        strengths[model.covariance_.terms[np.isnan(model.covariance_.coefficient_errors)]] = 0
    ranked = (name for v in terms.owners[np.argsort(-strengths)] for name in terms.inputs(v))
    if (along := args.plot or next((n for n in ranked if n != args.split_by), None)) is None:
        return
    plot = plots.outcome_quantiles if args.continuous else plots.class_probabilities
    with png_file(folder / ("quantiles.png" if args.continuous else "probabilities.png")):
        plot(model, X, along, by=args.split_by)
