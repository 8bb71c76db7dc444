"""`ordhinge predict`: apply a saved model to a new table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ordhinge._output import staged_file, write_csv
from ordhinge.cli.files import read_files, require_columns
from ordhinge.cli.options import add_file_arguments
from ordhinge.cli.reading import complete_rows
from ordhinge.model_file import load_model

OUT_FILE_SUFFIX = ".csv"  # such an --out is the file itself, not its folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model.json, or its folder")
    add_file_arguments(parser)
    parser.add_argument(
        "--kind",
        choices=("mode", "median"),
        help="predict the most likely class (the default) or the median class",
    )
    parser.epilog = "An --out that ends in .csv names the file of predictions itself."


def run(args: Namespace) -> None:
    from sklearn.utils import get_tags

    path = args.out if args.out.suffix.lower() == OUT_FILE_SUFFIX else args.out / "predictions.csv"
    model = load_model(args.model / "model.json" if args.model.is_dir() else args.model)
    encoder = model.encoder_
    files = read_files(args, encoder.names or (), [encoder.columns[j] for j in encoder.levels])
    table = files.table
    if encoder.names is None:
        print("The model has no column names, so columns are matched by position.")
        table = table[list(files.home)]
    else:
        require_columns(table, encoder.names)
        table = table[encoder.names]
    allowed = table.columns if get_tags(model).input_tags.allow_nan else ()
    table = table[complete_rows(table, args, {}, allowed)]
    predict = _estimate if hasattr(model, "prediction_table") else _classify
    predictions, finding = predict(model, table, args.kind)
    with staged_file(path) as staged:
        write_csv(predictions.rename_axis(str(table.index.name or "sample")), staged, index=True)
    print(f"Predicted: {finding}.\nWrote {path}")


def _classify(model: Any, table: pd.DataFrame, kind: str | None) -> tuple[pd.DataFrame, str]:
    classes = model.ordered_classes_
    columns = [f"P({label})" for label in classes]
    predictions = pd.DataFrame(model._probabilities(table), table.index, columns)
    predictions.insert(0, "predicted", model.predict(table, kind=kind or "mode"))
    predictions["score"] = model.predict_latent(table)
    counts = predictions["predicted"].value_counts().reindex(classes, fill_value=0)
    return predictions, ", ".join(f"{n:,} of class {label}" for label, n in counts.items())


def _estimate(model: Any, table: pd.DataFrame, kind: str | None) -> tuple[pd.DataFrame, str]:
    if kind is not None:
        raise ValueError("--kind chooses among classes, but this model has none.")
    predictions = model.prediction_table(table)
    return predictions, f"{', '.join(predictions.columns)} for {len(table):,} samples"
