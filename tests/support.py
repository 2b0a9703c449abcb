"""Lists of estimators, and helpers that several test files use."""

import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path as MplPath
from sklearn.base import is_classifier

import ordinal_dml as od

DATA = Path(__file__).parent / "data"
WORDS = np.array(["low", "medium", "high"], dtype=object)
LEARNERS = [od.CMOML, od.KCMOML, od.MCVSVOR, od.KMCVSVOR, od.LODML, od.KODML]
VOTERS = [od.OrdinalKNN, od.OrdinalMetricEnsemble, od.OrdinalCaseClassifier]
CLASSIFIERS = [od.MCVSVOR, od.KMCVSVOR, *VOTERS]
ESTIMATORS = [*LEARNERS, *VOTERS]
ON_NUMBERS = [cls for cls in ESTIMATORS if cls is not od.OrdinalCaseClassifier]
KERNEL_LEARNERS = [od.KCMOML, od.KMCVSVOR, od.KODML]
WITHOUT_PYDML = "import sys; sys.modules['dml'] = None\n"
UNDER_WINE = "WINEPREFIX" in os.environ
needs_loky = pytest.mark.skipif(
    UNDER_WINE, reason="joblib's own worker processes hang under Wine"
)

_QUICK = {
    od.CMOML: {"max_iter": 4},
    od.KCMOML: {"max_iter": 4},
    od.LODML: {"max_iter": 30},
    od.KODML: {"max_iter": 10},
    od.OrdinalMetricEnsemble: {"n_estimators": 4},
}


def each(classes):
    return pytest.mark.parametrize("cls", classes, ids=lambda cls: cls.__name__)


def quick_params(cls):
    seed = {"random_state": 0} if "random_state" in cls().get_params() else {}
    return seed | _QUICK.get(cls, {})


def quick(cls, **params):
    """Build a seeded estimator with a short search."""
    return cls(**quick_params(cls) | params)


def output(model, X):
    """Return numbers that reflect the whole fitted model, whatever its labels are."""
    parts = [model.transform(X)] if hasattr(model, "transform") else []
    if is_classifier(model):
        parts.append(model.predict_cumulative_proba(X))
    return np.hstack(parts)


def warnings_of(function, *arguments, **keywords):
    """Return the text of each warning that a call gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*arguments, **keywords)
    return [str(each.message) for each in caught]


def as_frame(X, y, index=None):
    """Return named columns and ordered words, by default under a shuffled index."""
    if index is None:
        index = np.random.default_rng(0).permutation(len(X))
    columns = [f"f{i}" for i in range(X.shape[1])]
    words = pd.Categorical.from_codes(y, WORDS, ordered=True)
    return pd.DataFrame(X, index, columns), pd.Series(words, index)


def make_reviews(n_rows):
    """Return texts that mix idle words with some whose tone follows the stars."""
    rng = np.random.default_rng(0)
    stars = rng.integers(1, 6, n_rows)

    def review(rating):
        tones = rng.random(8) < (rating - 0.5) / 5
        words = [f"{'good' if tone else 'bad'}{rng.integers(8)}" for tone in tones]
        return " ".join(words + [f"word{n}" for n in rng.integers(0, 600, 10)])

    return pd.DataFrame(
        {"review": list(map(review, stars)), "year": 2020 + np.arange(n_rows) % 3}
    ), stars


def run_python(*pieces, **variables):
    """Run code in a fresh process, and return what it printed."""
    code = "\n".join(map(textwrap.dedent, pieces))
    path = os.pathsep.join([str(DATA.parent), str(Path(od.__file__).parents[1])])
    env = os.environ | {
        "MPLBACKEND": "Agg",
        "PYTHONPATH": path,
        "PYTHONIOENCODING": "utf-8",
    }
    env |= variables
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=env,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def region_at(ax, points):
    """Return the number of the filled contour band that holds each point."""
    bands = ax.collections[0].get_paths()
    inside = [
        sum(MplPath(ring).contains_points(points) for ring in band.to_polygons()) % 2
        + np.zeros(len(points))
        for band in bands
    ]
    return np.argmax(inside, axis=0)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def written_lines(ax):
    """Return a plot's texts, line by line."""
    lines = {}
    for text in ax.texts:
        lines.setdefault(text.get_position()[1], []).append(text.get_text())
    return list(lines.values())
