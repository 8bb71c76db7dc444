#!/usr/bin/env bash
# Builds, tests and times the CUDA kernels on a GPU machine, with no network.
#
# It uses the torch that python3 has. Any other package that python3 lacks comes from wheelhouse/,
# which `bench/gpu.sh download` fills beforehand, on a like machine that has a network.
set -euo pipefail
cd "$(dirname "$0")/.."
mapfile -t needed < <(python3 - <<'END'
import tomllib
settings = tomllib.load(open("pyproject.toml", "rb"))
print(*settings["build-system"]["requires"], *settings["project"]["dependencies"], sep="\n")
print("cmake", "ninja", "pytest", sep="\n")
END
)
if [ "${1:-}" = download ]; then
  exec python3 -m pip download --dest wheelhouse "${needed[@]}"
fi

python3 -m pip install -q --no-index --find-links wheelhouse --prefix build/gpu "${needed[@]}"
packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("platlib", "posix_prefix", {"platbase": "build/gpu"}))')
export PATH="$PWD/build/gpu/bin:$PATH" PYTHONPATH="$PWD/build/gpu/ordhinge:$PWD/$packages"
python3 -m pip install -q --no-index --no-build-isolation --no-deps --upgrade \
  --target build/gpu/ordhinge . -C cmake.define.ORDHINGE_CUDA=ON

# Without a GPU its tests would only be skipped.
python3 -c 'import sys, ordhinge._cuda as cuda; sys.exit(cuda.missing(0) or None)'
python3 -m pytest -q tests/test_{sweep,hinge_kernels,torch}.py
python3 bench/run.py gpu --out "${1:-bench/out}"
