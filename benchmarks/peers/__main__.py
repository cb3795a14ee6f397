"""Time one peer. The harness starts this in the peers' environment."""

import pickle
import sys
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.peers.timing import measure

warnings.simplefilter("ignore")
(module, function), folder = sys.argv[1].split("."), Path(sys.argv[2])
arrays = {path.stem: np.load(path) for path in folder.glob("*.npy")}
arrays |= {path.stem: sparse.load_npz(path) for path in folder.glob("*.npz")}
settings = pickle.loads((folder / "settings").read_bytes())
call = getattr(import_module(f"benchmarks.peers.{module}"), function)(**arrays, **settings)
(folder / "timing").write_bytes(pickle.dumps(measure(call)))
