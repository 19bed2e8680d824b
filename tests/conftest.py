"""Settings for every test: repeatable examples, no deadlines and no windows."""

import matplotlib
from hypothesis import HealthCheck, settings

matplotlib.use("agg")

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")
