"""Times a LightGBM model that lleaves has compiled: python benchmarks/ldkl_lleaves.py MODEL.txt ROWS.npy

lleaves needs an older llvmlite than numba does, so ldkl_compiled.py runs this in an environment of its own.
"""

import json
import sys
import timeit
from pathlib import Path

import lleaves
import numpy as np

path, X = Path(sys.argv[1]), np.load(sys.argv[2])
model = lleaves.Model(path)
model.compile(cache=path.with_suffix(".o"), raw_score=True, use_fp64=False)
seconds = min(timeit.repeat(lambda: model.predict(X, n_jobs=1), number=1, repeat=10))
print(json.dumps({"row_ns": 1e9 * seconds / len(X), "labels": (model.predict(X, n_jobs=1) > 0).tolist()}))
