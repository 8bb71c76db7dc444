import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

from ordhinge._cuda_backend import find_missing

os.environ.setdefault("MPLBACKEND", "Agg")
ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the project does not ship."""
    folder = os.environ.get("ORDHINGE_DATA")
    if not folder:
        pytest.skip("ORDHINGE_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture
def read(tmp_path):
    """`read_table` of a file with this content."""
    from ordhinge import read_table

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, and return its output or, if it fails, its error."""
    from ordhinge.cli import main

    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        capsys.readouterr()
        found = main(shlex.split(command))
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


@pytest.fixture(scope="session")
def emulated_module(tmp_path_factory):
    """The CUDA module's real sources, built for the host against tests/emulator with CXXFLAGS."""
    if sys.platform != "linux" or not shutil.which("c++"):
        pytest.skip("the CUDA emulator needs Linux and a C++ compiler")
    folder = tmp_path_factory.mktemp("emulator")
    plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    includes = subprocess.check_output([sys.executable, "-m", "pybind11", "--includes"], env=plain)
    compiler = ["c++", "-std=c++17", "-O1", "-fPIC", "-pthread", "-fvisibility=hidden"]
    compiler += [f"-I{ROOT}/tests/emulator", f"-I{ROOT}/cpp", *shlex.split(includes.decode())]
    compiler += shlex.split(os.environ.get("CXXFLAGS", ""))

    def build(source):
        target = folder / f"{source.stem}.o"
        subprocess.run([*compiler, "-xc++", "-c", source, "-o", target], check=True, env=plain)
        return target

    sources = [ROOT / "cpp/cuda/module.cpp", ROOT / "cpp/support/parallel.cpp"]
    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(build, [*sources, *ROOT.glob("cpp/cuda/*.cu")]))
    subprocess.run(
        [*compiler, "-shared", *objects, "-o", folder / "_cuda.so"], check=True, env=plain
    )
    module = module_from_spec(spec_from_file_location("emulated._cuda", folder / "_cuda.so"))
    module.__spec__.loader.exec_module(module)
    module.emulated = True
    return module


def choose_device(request, monkeypatch):
    if request.param == "emulated":
        module = request.getfixturevalue("emulated_module")
        monkeypatch.setitem(sys.modules, "ordhinge._cuda", module)
    elif request.param == "cuda" and (missing := find_missing(0)):
        pytest.skip(missing)
    return "cpu" if request.param == "cpu" else "cuda"


# Each back end in turn. "cuda" runs on the emulator, and then on a real GPU if there is one.
device = pytest.fixture(choose_device, params=["cpu", "emulated", "cuda"], name="device")
gpu = pytest.fixture(choose_device, params=["emulated", "cuda"], name="gpu")
