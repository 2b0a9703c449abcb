"""Draw the sign tests' simplexes and the newthyroid explanation."""

import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from data import Collection
from scores import LABELS, SIGN_TESTS, Scores
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from ordinal_dml import CMOML, OrdinalKNN, plotting

# Where "first is better", "equivalent" and "second is better" are certain.
_CORNERS = np.array([[0, 0], [0.5, np.sqrt(3) / 2], [1, 0]])


def draw_sign_tests(scores: Scores, path: Path) -> None:
    """Draw each test's posterior, cut into the regions where an outcome leads."""
    figure, axes = plt.subplots(3, 4, figsize=(14, 9), layout="constrained")
    for ax, (first, second) in zip(axes.flat, SIGN_TESTS, strict=True):
        test = scores.sign_test(first, second)
        ax.hexbin(
            *(test.sample @ _CORNERS).T,
            gridsize=45,
            extent=(0, 1, 0, 0.87),
            mincnt=1,
            cmap="Blues",
        )
        ax.fill(*_CORNERS.T, fill=False, edgecolor="0.3")
        for middle in (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2:
            ax.plot(*np.c_[middle, _CORNERS.mean(axis=0)], color="0.6", linewidth=0.8)
        names = [textwrap.fill(LABELS[m], 15).replace("`", "") for m in (first, second)]
        names.insert(1, "equivalent")
        places = [
            (-0.05, -0.03, "left", "top"),
            (0.5, 0.89, "center", "bottom"),
            (1.05, -0.03, "right", "top"),
        ]
        for name, probability, (x, y, ha, va) in zip(
            names, test.probs(), places, strict=True
        ):
            ax.text(x, y, f"{name}\n{probability:.3f}", ha=ha, va=va)
        ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.2, 1.08))
        ax.axis("off")
    figure.savefig(path, dpi=80)


def draw_newthyroid(sets: Collection, path: Path) -> None:
    """Explain the first test sample of each class, and mark them on the projection."""
    frame = sets.frame("ordinal", "newthyroid")
    X, X_test, y, y_test = train_test_split(
        frame.drop(columns="y"),
        frame.y,
        test_size=0.2,
        stratify=frame.y,
        random_state=0,
    )
    scaler = MinMaxScaler().set_output(transform="pandas")
    model = make_pipeline(scaler, OrdinalKNN(3, CMOML(random_state=0))).fit(X, y)
    chosen = y_test.drop_duplicates().sort_values()
    figure, axes = plt.subplots(2, 2, figsize=(19, 10), layout="constrained")
    for number, (ax, row) in enumerate(zip(axes.flat, chosen.index, strict=False), 1):
        plotting.plot_neighbors(model, X_test.loc[[row]], ax=ax)
        ax.set_title(f"Sample {number}, of class {chosen[row]}")
    plotting.plot_projection(model, samples=X_test.loc[chosen.index], ax=axes[1, 1])
    figure.savefig(path, dpi=80)


def draw_all(sets: Collection, results: Path, folder: Path) -> None:
    """Draw the manual's figures."""
    draw_sign_tests(Scores(results), folder / "sign_tests.png")
    draw_newthyroid(sets, folder / "newthyroid.png")
