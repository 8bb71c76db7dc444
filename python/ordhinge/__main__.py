from ordhinge.cli import run_program

raise SystemExit(run_program())
