"""`ordhinge select`: select the variables that matter for one outcome."""

from argparse import ArgumentParser, Namespace

import ordhinge
from ordhinge._output import describe_cut, staged_folder, write_csv, write_settings
from ordhinge.cli.options import add_knockoff_arguments, add_target_arguments, knockoff_options
from ordhinge.cli.reading import read_samples


def add_arguments(parser: ArgumentParser) -> None:
    add_target_arguments(parser, covariates=True)
    add_knockoff_arguments(parser)


def run(args: Namespace) -> None:
    from ordhinge.plot.canvas import png_file

    samples = read_samples(args)
    selector = ordhinge.KnockoffSelector(classes=samples.classes, **knockoff_options(args))
    selector.fit(samples.X, samples.y, groups=samples.groups, covariates=samples.covariates)
    results = selector.results_.sort_values("rank", kind="stable").rename_axis("term")
    chosen = results[results["selected"]]
    summary = [
        f"Selected {len(chosen):,} of {len(results):,} terms from {len(samples.X):,} samples "
        f"{describe_cut(selector.rule, selector.fdr)}.",
        f"A positive sign moves {args.target} up: {' < '.join(map(str, selector.classes_))}.",
        *selector.notes_,
    ]
    print(*summary, sep="\n")
    if len(chosen):
        columns = chosen[["sign", "score", "q_value", "frequency"]].dropna(axis=1, how="all")
        print(columns.rename_axis(None).to_string(float_format="{:.3g}".format, max_rows=40))
    record = {
        "settings": selector.get_params(),
        "target": args.target,
        "covariates": args.covariates,
        "groups": args.groups,
        "left_out": samples.dropped,
        "summary": summary,
    }
    with staged_folder(args.out) as folder:
        write_csv(results, folder / "selection.csv", index=True)
        write_settings("selection", record, folder)
        with png_file(folder / "statistics.png"):
            ordhinge.plot.statistics(selector)
        with png_file(folder / "detection_rates.png"):
            ordhinge.plot.detection_rates(selector)
    print(f"Wrote selection.csv, statistics.png, detection_rates.png, settings.json to {args.out}")
