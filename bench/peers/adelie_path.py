"""A two-class lasso path: adelie_path.py FOLDER ROWS BUDGET. X comes standardised."""

import json
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from timing import best_time

try:
    import adelie
except ImportError:
    print("adelie is not installed", file=sys.stderr)
    sys.exit(3)

folder, rows = Path(sys.argv[1]), int(sys.argv[2])
x, y, penalties = (np.fromfile(folder / name) for name in ("x", "y", "penalties"))
options = {"lmda_path": penalties, "early_exit": False, "progress_bar": False, "n_threads": 1}
seconds, fit = best_time(
    lambda: adelie.grpnet(x.reshape(-1, rows).T, adelie.glm.binomial(y), **options),
    budget=float(sys.argv[3]),
)
np.column_stack([fit.lmdas, -fit.intercepts, fit.betas.toarray()]).tofile(folder / "fit")
print(json.dumps({"version": adelie.__version__, "seconds": seconds}))
