import os
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def outside_data():
    """Real data that the project may read but not redistribute."""
    folder = os.environ.get("GOFKIT_OUTSIDE_DATA")
    if not folder:
        pytest.skip("GOFKIT_OUTSIDE_DATA is not set")
    return Path(folder).resolve()
