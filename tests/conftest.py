import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the project does not ship."""
    folder = os.environ.get("ORDHINGE_DATA")
    if not folder:
        pytest.skip("ORDHINGE_DATA does not name the folder of public data sets")
    return Path(folder)
