"""Download the wheels that another machine lacks: wheelhouse.py HOST_LIST REQUIREMENT...

`gpu.sh list` writes the list: a Python version, and then a line of name==version for each package.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

host, *needed = sys.argv[1:]
python, *lines = Path(host).read_text().split()
kept = {canonicalize_name(name): version for name, version in (x.split("==", 1) for x in lines)}
for requirement in map(Requirement, needed):
    name = canonicalize_name(requirement.name)
    if name in kept and not requirement.specifier.contains(kept[name], prereleases=True):
        del kept[name]

pip = [sys.executable, "-m", "pip", "-q"]
wheels = ["--python-version", python, "--only-binary", ":all:"]
with TemporaryDirectory() as folder:
    pins = Path(folder) / "pins.txt"
    pins.write_text("".join(f"{name}=={version}\n" for name, version in kept.items()))
    plan = ["install", "--dry-run", "--report", "-", "--target", folder, "-c", str(pins), *wheels]
    report = json.loads(subprocess.check_output([*pip, *plan, *needed]))
chosen = [item["metadata"] for item in report["install"]]
missing = [
    f"{m['name']}=={m['version']}" for m in chosen if canonicalize_name(m["name"]) not in kept
]
if missing:
    subprocess.run(
        [*pip, "download", "--no-deps", "-d", "wheelhouse", *wheels, *missing], check=True
    )
print("Carry wheelhouse/, which has:", ", ".join(missing) or "nothing")
