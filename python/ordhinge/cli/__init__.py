"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`.

Its `OUTPUTS` names the files that it may write, besides those that it has always written.
"""

import argparse
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ordhinge import __version__

COMMANDS = {
    "demo": "infer the network of a simulated 200-variable chain, and score it",
    "network": "infer a network from a table of counts, proportions, ratings or measurements",
    "compare": "find the edges that differ between the networks of two groups",
    "select": "select the variables that matter for an ordinal or binary outcome",
    "ordinal": "fit an ordinal regression, with or without the lasso",
    "mars": "fit NN-MARS: a readable curve with two knots for each variable",
    "predict": "apply a saved model to a new table",
}
# The library's advice, as it is followed on the command line.
_ADVICE = {
    "make the column categorical": "name the column in --categorical",
    ", or make y an ordered categorical": "",
    "The labels of y": "The labels of the target",
    "Leave it out.": "Name it in --exclude or --id-column.",
    "Leave them out, or name them as covariates or groups": (
        "Order ratings with --levels, or see --exclude and --covariates"
    ),
    "Choose another folder": "Choose another --out",
    "give groups": "give --groups",
}
_COMPARING = {"levels=[...]": "--between A B", ", and by has": ", and --by has"}


def run_program() -> int:
    """`main` as a process of its own. Collecting garbage during imports and at exit is slow."""
    gc.set_threshold(1_000_000)
    for name in "stdout", "stderr":
        if isinstance(old := getattr(sys, name), io.TextIOWrapper):
            new = _Terminal(old.detach(), old.encoding, "backslashreplace", line_buffering=True)
            setattr(sys, name, new)
    status = main()
    gc.freeze()
    return status


class _Terminal(io.TextIOWrapper):
    """Output that falls silent when its reader leaves, so the results are still saved."""

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            return len(text)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 1 for bad input, 2 for bad options and 130 for Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words[0] if words else None).parse_args(words or ["--help"])
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: _say("warning", message, args)
                _run(args)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            _say("error", str(error) or "out of memory", args)
            return 1
    except KeyboardInterrupt:
        print("\nordhinge: interrupted", file=sys.stderr)
        return 130
    return 0


def _run(args: argparse.Namespace) -> None:
    from ordhinge._output import guarded_outputs
    from ordhinge._ownership import usual_names

    module = import_module(f"{__name__}.{args.command}")
    vars(args).update({name: _normalized(value) for name, value in vars(args).items()})
    names = [*usual_names(args.command), *getattr(module, "OUTPUTS", ())]
    if formats := vars(args).get("formats"):
        figures = [name for name in names if name.endswith(".png")]
        names += [f"{name[:-3]}{suffix}" for name in figures for suffix in formats]
    is_file = args.out.suffix.lower() == getattr(module, "OUT_FILE_SUFFIX", None)
    inputs = [path for name, value in vars(args).items() if name != "out" for path in _paths(value)]
    with guarded_outputs(args.command, args.out, inputs, None if is_file else names):
        module.run(args)


def _normalized(value: Any) -> Any:
    from ordhinge.cli.options import typed

    if isinstance(value, list):
        return list(map(_normalized, value))
    if isinstance(value, Path):
        return value.expanduser()
    return typed(value) if isinstance(value, str) else value


def _paths(value: Any) -> list[Path]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, Path)]


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the chosen command's module is loaded."""
    parser = argparse.ArgumentParser(
        prog="ordhinge", description="Ordinal lasso, knockoff networks and NN-MARS."
    )
    parser.add_argument("--version", action="version", version=f"ordhinge {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"To {purpose}.")
        if name == chosen:
            command.add_argument(
                "--out",
                type=Path,
                default=Path(f"ordhinge-{name}"),
                metavar="FOLDER",
                help="where to write the results (default: %(default)s)",
            )
            import_module(f"{__name__}.{name}").add_arguments(command)
    return parser


def _say(level: str, message: object, args: argparse.Namespace) -> None:
    """Print a message of the library, with its keywords spelled as this command's options."""

    def as_option(match: re.Match[str]) -> str:
        name, value = match[1], match[2] or ""
        if name not in args:
            return match[0]
        return f"--{name.replace('_', '-')} {value.replace('[...]', 'A B C')}".rstrip()

    text = str(message)
    for phrase, here in _COMPARING.items() if "between" in args else ():
        text = text.replace(phrase, here)
    text = re.sub(r"(?<= )([a-z_]+)=('[^']*'|\[\.\.\.\]|[\d.]*\d)?", as_option, text)
    for phrase, here in _ADVICE.items() if "categorical" in args else ():
        text = text.replace(phrase, here)
    print(f"ordhinge {args.command}: {level}: {text}", file=sys.stderr)
