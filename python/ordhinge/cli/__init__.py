"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import gc
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ordhinge import __version__

COMMANDS = {
    "demo": "infer the network of a simulated 200-variable chain, and score it",
    "network": "infer a network from a table of counts, proportions, ratings or measurements",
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
    "Leave them out, or name them as covariates or groups": "See --exclude and --covariates",
    "give groups": "give --groups",
}


def run_program() -> int:
    """`main` as a process of its own. Collecting garbage during imports and at exit is slow."""
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 1 for bad input, 2 for bad options and 130 for Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parser(words[0] if words else None).parse_args(words or ["--help"])
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: _say("warning", message, args)
                if args.out.exists() and not args.out.is_dir() and args.command != "predict":
                    raise ValueError(f"--out names a folder, but {args.out} is a file.")
                import_module(f"{__name__}.{args.command}").run(args)
        except (ValueError, OSError, ImportError, MemoryError) as error:
            _say("error", str(error) or "out of memory", args)
            return 1
    except KeyboardInterrupt:
        print("\nordhinge: interrupted", file=sys.stderr)
        return 130
    return 0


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

    text = re.sub(r"(?<= )([a-z_]+)=('[^']*'|\[\.\.\.\]|[\d.]*\d)?", as_option, str(message))
    for phrase, here in _ADVICE.items() if "categorical" in args else ():
        text = text.replace(phrase, here)
    print(f"ordhinge {args.command}: {level}: {text}", file=sys.stderr)
