import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public chains, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("COSMOCONCORD_DATA", default))
    if not folder.is_dir():
        reason = f"no public chains in {folder}; set COSMOCONCORD_DATA"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return folder
