"""`ordhinge predict`: apply a saved model to a new table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import pandas as pd

from ordhinge._output import staged_file, write_csv
from ordhinge.cli.options import add_file_arguments
from ordhinge.cli.reading import drop_missing, read_file, require_columns
from ordhinge.model_file import load_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model.json, or its folder")
    add_file_arguments(parser)
    parser.add_argument(
        "--kind",
        choices=("mode", "median"),
        default="mode",
        help="predict the most likely class (the default) or the median class",
    )
    parser.epilog = "An --out that ends in .csv names the file of predictions itself."


def run(args: Namespace) -> None:
    path = args.out if args.out.suffix.lower() == ".csv" else args.out / "predictions.csv"
    if path.exists() and path.samefile(args.file):
        raise ValueError(f"The predictions would replace {args.file}; choose another --out.")
    model = load_model(args.model / "model.json" if args.model.is_dir() else args.model)
    encoder = model.encoder_
    table = read_file(args, [encoder.columns[j] for j in encoder.levels])
    if encoder.names is None:
        print("The model has no column names, so columns are matched by position.")
    else:
        require_columns(table, encoder.names)
        table = table[encoder.names]
    table = drop_missing(table, args, {})
    columns = [f"P({label})" for label in model.ordered_classes_]
    predictions = pd.DataFrame(model._probabilities(table), table.index, columns)
    predictions.insert(0, "predicted", model.predict(table, kind=args.kind))
    predictions["score"] = model.predict_latent(table)
    with staged_file(path) as staged:
        write_csv(predictions.rename_axis(str(table.index.name or "sample")), staged, index=True)
    counts = predictions["predicted"].value_counts().reindex(model.ordered_classes_, fill_value=0)
    print("Predicted: " + ", ".join(f"{n:,} of class {label}" for label, n in counts.items()) + ".")
    print(f"Wrote {path}")
