import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import ordinal_dml as od

matplotlib.use("Agg")
settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture(scope="session")
def dml():
    return od.register(replace=True)


@pytest.fixture
def data():
    """Three classes of 30 rows, of which two features in four tell."""
    return od.datasets.make_ordinal(90, 4, 3, random_state=0)
