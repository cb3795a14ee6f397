import os
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("THRESHLASSO_EXAMPLES", "60")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data, which is not part of the project."""
    folder = os.environ.get("THRESHLASSO_DATA")
    if not folder:
        pytest.skip("THRESHLASSO_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def real_table(data_dir):
    return lambda name: pl.read_csv(data_dir / f"{name}.csv.gz", infer_schema_length=None)
