"""Times a LightGBM model that lleaves has compiled: python benchmarks/ldkl_lleaves.py MODEL.txt ROWS.npy

lleaves needs an older llvmlite than numba does, so ldkl_compiled.py runs this in an environment of its own.
"""

import json
import re
import sys
import timeit
from pathlib import Path

import lleaves
import numpy as np

# Inlining the trees takes minutes at this many leaves, and the time grows faster than they do.
MOST_INLINED = 5000

path, X = Path(sys.argv[1]), np.load(sys.argv[2])
model = lleaves.Model(path)
leaves = sum(map(int, re.findall(r"^num_leaves=(\d+)", path.read_text(), re.MULTILINE)))
model.compile(cache=path.with_suffix(".o"), raw_score=True, use_fp64=False, finline=leaves <= MOST_INLINED)
seconds = min(timeit.repeat(lambda: model.predict(X, n_jobs=1), number=1, repeat=10))
print(json.dumps({"row_ns": 1e9 * seconds / len(X), "labels": (model.predict(X, n_jobs=1) > 0).tolist()}))
