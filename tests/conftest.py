"""Settings for every test: repeatable examples, no deadlines and no windows."""

import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings

plt.switch_backend("agg")

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def close_figures():
    """Matplotlib warns once twenty figures are open, and a warning fails a test."""
    yield
    plt.close("all")
