import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real images."""
    if not os.environ.get("MORPHOTEX_DATA"):
        pytest.skip("MORPHOTEX_DATA is not set")
    return Path(os.environ["MORPHOTEX_DATA"]).resolve()
