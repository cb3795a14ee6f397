"""python -m benchmarks [SUITE [PART ...]]: set up the peers and print the tables of docs/."""

import os
import pkgutil
import sys
from importlib import import_module

# These hold some machines' BLAS to a slow kernel, and are read when NumPy is imported.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

SUITES = [
    module.name for module in pkgutil.iter_modules(import_module("benchmarks.suites").__path__)
]
chosen, parts = sys.argv[1:2] or SUITES, sys.argv[2:]
if chosen[0] not in SUITES:
    sys.exit(f"The suites are: {', '.join(SUITES)}")

import_module("benchmarks.harness").set_up_peers()
for suite in chosen:
    available = import_module(f"benchmarks.suites.{suite}").PARTS
    if unknown := set(parts) - set(available):
        sys.exit(f"{suite} has no part {unknown.pop()!r}. Its parts are: {', '.join(available)}")
    for part in parts or available:
        available[part]()
