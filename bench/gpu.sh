#!/usr/bin/env bash
# Builds, tests and times the CUDA kernels on a GPU machine, with no network:
#
#   bench/gpu.sh list > host.txt      there: the Python version and packages that it has
#   bench/gpu.sh download host.txt    on a like machine with a network: the rest, into wheelhouse/
#   bench/gpu.sh [FOLDER]             there again, with wheelhouse/; results go to FOLDER
#
# It works in build/gpu, an environment that sees python3's packages (torch too) but changes none.
set -euo pipefail
if [ "${1:-}" = list ]; then
  python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])'
  exec python3 -m pip list --format=freeze
fi
[ "${1:-}" != download ] || host=$(realpath "${2:?Name the file that \`bench/gpu.sh list\` wrote.}")
cd "$(dirname "$0")/.."
mapfile -t needed < <(python3 - <<'END'
import tomllib
settings = tomllib.load(open("pyproject.toml", "rb"))
print(*settings["build-system"]["requires"], *settings["project"]["dependencies"], sep="\n")
print("cmake", "ninja", "pytest", sep="\n")
END
)

# --system-site-packages would miss the packages of a python3 that is itself in an environment.
python3 -m venv --clear --without-pip build/gpu
packages=$(build/gpu/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
python3 -c 'import sys; print(*(f"import site; site.addsitedir({p!r})" for p in sys.path if p), sep="\n")' \
  >"$packages/host.pth"
export PATH="$PWD/build/gpu/bin:$PATH"

if [ "${1:-}" = download ]; then
  python -m pip install -q packaging
  exec python bench/wheelhouse.py "$host" "${needed[@]}"
fi

python -m pip install -q --no-index --find-links wheelhouse "${needed[@]}"
python -m pip install -q --no-index --no-build-isolation --no-deps . -C cmake.define.ORDHINGE_CUDA=ON

# Without a GPU its tests would only be skipped.
python -c 'import sys, ordhinge._cuda as cuda; sys.exit(cuda.missing(0) or None)'
python -m pytest -q tests/test_{sweep,hinge_kernels,torch}.py
python bench/run.py gpu --out "${1:-bench/out}"
