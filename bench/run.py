"""Run the benchmarks, and write benchmarks.md and its figures."""

import argparse
import os
import platform
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from ordhinge import __version__
from ordhinge._backend import VARIANT
from results import Comparison, render
from timing import ONE_THREAD, peaks, resident_bytes

MODULES = (
    "paths",
    "networks",
    "reading",
    "reports",
    "ordinal",
    "ordinal_families",
    "mars_speed",
    "mars_tables",
    "width",
    "width_models",
    "gpu",
    "realistic",
    "discoveries",
    "selection",
    "slides",
    "mars_accuracy",
)
HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help=f"run only these: {', '.join(MODULES)}")
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it works")
    parser.add_argument("--out", type=Path, default=HERE / "out", help="a folder (bench/out)")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.modules) - set(MODULES):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    if args.child:
        return run_module(args.modules[0], args.quick, args.out)
    # A process for each module keeps its peak memory apart, and fixes the libraries' threads.
    for name in args.modules or MODULES:
        command = [sys.executable, __file__, name, "--child", "--out", args.out]
        if subprocess.call(command + ["--quick"] * args.quick, env=os.environ | ONE_THREAD):
            sys.exit(f"The benchmark {name} failed.")
    print(f"Wrote {args.out / 'benchmarks.md'}")


def run_module(name: str, quick: bool, folder: Path) -> None:
    """Replace the module's section of the page, and keep the other sections."""
    module, results = import_module(name), []
    for result in module.run(quick):
        print(f"{name}: {result}", flush=True)
        results.append(result)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    peak = max(resident_bytes("VmHWM"), *peaks, 0) / 1e6
    setting = f"`{name}{' --quick' * quick}` on {machine()}; peak memory {peak:,.0f} MB."
    page = folder / "benchmarks.md"
    earlier = page.read_text(encoding="utf-8").split("\n## ")[1:] if page.exists() else []
    sections = {text.split("`")[1].split()[0]: text for text in earlier}
    sections[name] = f"{module.TITLE}\n\n{setting}\n\n{render(results, folder)}\n"
    parts = [(HERE / "preface.md").read_text(encoding="utf-8")]
    page.write_text("\n## ".join(parts + [sections[m] for m in MODULES if m in sections]), "utf-8")
    if wrong := [r.work for r in results if isinstance(r, Comparison) and not r.same_problem]:
        sys.exit(f"The results differ from the peer's: {'; '.join(wrong)}")


def machine() -> str:
    processor, info = platform.processor(), Path("/proc/cpuinfo")
    if info.exists() and "model name" in (text := info.read_text()):
        processor = text.split("model name")[1].splitlines()[0].strip("\t :")
    hardware = f"{os.cpu_count()} cores of {processor or platform.machine()} ({VARIANT})"
    software = [f"Python {platform.python_version()}", f"ordhinge {__version__}"]
    software += [f"{name} {version(name)}" for name in ("numpy", "scikit-learn")]
    return ", ".join([hardware, platform.system(), *software])


if __name__ == "__main__":
    main()
