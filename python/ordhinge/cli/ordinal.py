"""`ordhinge ordinal`: fit an ordinal regression, and write its tables, plots and model."""

from argparse import ArgumentParser, Namespace
from typing import Any

import ordhinge
from ordhinge._inputs import listing
from ordhinge._links import FAMILIES, LINKS
from ordhinge.cli import ordinal_report
from ordhinge.cli.options import add_target_arguments, add_threads_argument, given
from ordhinge.cli.reading import read_samples
from ordhinge.cli.subjects import find_groups

OUTPUTS = ordinal_report.OUTPUTS
_TUNING = ("cv", "criterion", "one_standard_error")
_SHRINKING = ("l1_ratio", "whole_factors", "parallel_factor")


def add_arguments(parser: ArgumentParser) -> None:
    add_target_arguments(parser, covariates=True, weights=True)
    flag: dict[str, Any] = {"action": "store_true", "default": None}
    group = parser.add_argument_group("the model")
    group.add_argument("--formula", metavar="TEXT", help="such as 'trt * ns(age, 3) + C(site, 2)'")
    group.add_argument("--link", choices=LINKS, help="(default: logit)")
    group.add_argument("--family", choices=FAMILIES, help="(default: cumulative)")
    group.add_argument(
        "--nonparallel",
        nargs="*",
        metavar="VARIABLE",
        help="let these, or with no names all, act differently at each threshold",
    )
    group.add_argument("--positive", nargs="+", metavar="VARIABLE", help="keep these at or above 0")
    group.add_argument("--negative", nargs="+", metavar="VARIABLE", help="keep these at or below 0")
    kind = group.add_mutually_exclusive_group()
    kind.add_argument(
        "--random-intercept", **flag, help="one for each of --groups, with no penalty"
    )
    kind.add_argument("--continuous", **flag, help="the target is a measurement, not a few classes")

    group = parser.add_argument_group("the penalty")
    fixed = group.add_mutually_exclusive_group()
    fixed.add_argument(
        "--penalty", type=float, help="0 is maximum likelihood (default: chosen by --criterion)"
    )
    fixed.add_argument("--radius", type=float, help="bound the standardised coefficients instead")
    group.add_argument(
        "--l1-ratio", type=float, metavar="SHARE", help="1 (the default) to 0, ridge"
    )
    group.add_argument("--whole-factors", **flag, help="take a factor's levels in or out together")
    group.add_argument(
        "--parallel-factor",
        type=float,
        metavar="FACTOR",
        help="on the penalty of a nonparallel variable's shared effect (default: 1)",
    )
    group.add_argument("--criterion", choices=("log_likelihood", "aic", "bic"))
    group.add_argument("--cv", type=int, metavar="FOLDS", help="(default: 5)")
    group.add_argument(
        "--one-standard-error",
        **flag,
        help="take the smallest model within one standard error of the best",
    )
    ordinal_report.add_arguments(parser)
    add_threads_argument(parser)


def run(args: Namespace) -> None:
    kind, options = _choose_model(args)
    requests = ordinal_report.Requests.read(args)
    if args.formula is not None:
        from ordhinge.ordinal.formula import formula_columns

        used = formula_columns(args.formula)
        if unused := [
            name for name in (*args.columns, *args.covariates) if used and name not in used
        ]:
            raise ValueError(f"--formula does not use {listing(unused)}; add them to it.")
        if taken := {args.target, args.groups, args.weights, *args.exclude} & set(used):
            raise ValueError(f"--formula uses {listing(taken)}, which another option sets aside.")
        args.columns = used or args.columns
    samples = read_samples(args)
    if samples.covariates is not None:
        samples.X = samples.X.assign(**{name: samples.covariates[name] for name in args.covariates})
        if not args.random_intercept:
            options["penalty_factor"] = dict.fromkeys(args.covariates, 0)
    if not args.continuous:
        options["classes"] = samples.classes
    data = samples.X, samples.y, samples.sample_weight, find_groups(args, samples)
    ordinal_report.write(kind(**options).fit(*data), data, requests, args)


def _choose_model(args: Namespace) -> tuple[Any, dict[str, Any]]:
    """The estimator, and its options. One that it would not use is refused."""
    names = ("formula", "link", "family", "nonparallel", "penalty", "radius", "n_jobs")
    options = given(args, *names, *_TUNING, *_SHRINKING)
    if options.get("nonparallel") == []:
        options["nonparallel"] = True
    positive, negative = args.positive or [], args.negative or []
    if both := set(positive) & set(negative):
        raise ValueError(f"{listing(both)} cannot be both --positive and --negative.")
    if positive or negative:
        options["signs"] = dict.fromkeys(positive, 1) | dict.fromkeys(negative, -1)
    fixed = given(args, "penalty", "radius")
    if fixed and given(args, *_TUNING):
        raise ValueError(
            "--cv, --criterion and --one-standard-error choose the penalty, so they do not go with "
            "--penalty or --radius."
        )
    if not (args.random_intercept or args.continuous):
        return ordhinge.OrdinalLasso if fixed else ordhinge.OrdinalLassoCV, options
    kind: Any = ordhinge.OrdinalRegressor if args.continuous else ordhinge.OrdinalMixed
    if args.continuous:
        options = {"penalty": "cv"} | options | given(args, "classes")
    elif args.penalty == 0:
        del options["penalty"]
    if refused := sorted(set(options) - set(kind().get_params())):
        spelled = (
            "positive or --negative" if n == "signs" else n.replace("_", "-") for n in refused
        )
        raise ValueError(
            f"--{'continuous' if args.continuous else 'random-intercept'} does not go with "
            f"--{', --'.join(spelled)}."
        )
    return kind, options
