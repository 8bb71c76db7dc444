"""`ordhinge select`: select the variables that matter for one outcome."""

from argparse import ArgumentParser, Namespace

import ordhinge
from ordhinge._inputs.lineages import short_labels
from ordhinge._output import staged_folder, write_csv, write_settings
from ordhinge.cli.background import importing
from ordhinge.cli.options import add_knockoff_arguments, add_target_arguments, knockoff_options
from ordhinge.cli.reading import read_samples
from ordhinge.cli.subjects import find_groups
from ordhinge.knockoffs.settings import is_published

OUTPUTS = ("selected_variables.png",)


def add_arguments(parser: ArgumentParser) -> None:
    add_target_arguments(parser, covariates=True)
    add_knockoff_arguments(parser)


def run(args: Namespace) -> None:
    published = args.rule is not None and is_published(args.rule)
    samples = read_samples(args, blanks=not published)
    groups = samples.groups if published else find_groups(args, samples)
    selector = ordhinge.KnockoffSelector(classes=samples.classes, **knockoff_options(args))
    with importing("ordhinge.plot.selection"):
        selector.fit(samples.X, samples.y, groups=groups, covariates=samples.covariates)
    from ordhinge.plot.canvas import png_file

    results = selector.results_.sort_values("rank", kind="stable").rename_axis("term")
    if lineages := samples.X.attrs.get("taxonomy"):
        results["taxonomy"] = [lineages.get(name, "") for name in results.index]
    shown = results[results["selected"] | (results["set"] > 0)]
    summary = [
        *selector.summary().splitlines(),
        f"A positive sign moves {args.target} up: {' < '.join(map(str, selector.classes_))}.",
    ]
    print(*summary, sep="\n")
    if len(shown):
        names = ["sign", "effect", "probability", "q_value", "set", "marginal_q_value"]
        columns = shown[["sign", "score", "frequency"] if published else names]
        labelled = columns.set_axis(short_labels(columns.index, lineages))
        print(labelled.to_string(float_format="{:.3g}".format, max_rows=40))
    record = {
        "settings": selector.get_params(),
        "target": args.target,
        "covariates": args.covariates,
        "groups": getattr(groups, "name", None),
        "left_out": samples.dropped,
        "rare_taxa": selector.left_out_,
        "summary": summary,
    }
    with staged_folder(args.out) as folder:
        write_csv(results, folder / "selection.csv", index=True)
        write_settings("selection", record, folder)
        with png_file(folder / "statistics.png"):
            ordhinge.plot.statistics(selector)
        with png_file(folder / "detection_rates.png"):
            ordhinge.plot.detection_rates(selector)
        if len(shown):
            with png_file(folder / "selected_variables.png"):
                ordhinge.plot.selected_variables(selector, samples.X, samples.y)
    print(f"Wrote selection.csv, its figures and settings.json to {args.out}")
