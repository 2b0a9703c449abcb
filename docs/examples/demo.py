"""Cross-validate the Euclidean distance against CMOML, and draw what CMOML learned."""

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate

from ordinal_dml import CMOML, OrdinalKNN, datasets, metrics, register

balance = datasets.load_balance()
X, progression = load_diabetes(return_X_y=True)
problems = {
    "balance": (balance.data, balance.target),
    "diabetes": (X, datasets.equal_frequency_labels(progression, 5)),
}
scoring = {name: metrics.get_scorer(name) for name in ("c_index", "rank_mae")}
folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)

print(f"{'data':10}{'distance':11}{'C-index':>8}{'MAE':>7}{'seconds a fit':>15}")
for name, (X, y) in problems.items():
    for distance, learner in ("Euclidean", None), ("CMOML", CMOML(random_state=0)):
        result = cross_validate(OrdinalKNN(7, learner), X, y, cv=folds, scoring=scoring)
        c_index, mae = result["test_c_index"].mean(), -result["test_rank_mae"].mean()
        print(
            f"{name:10}{distance:11}{c_index:8.3f}{mae:7.3f}{result['fit_time'].mean():15.3f}"
        )

# The host sorts its legend alphabetically, so the names are numbered.
names = np.array(["1 left", "2 balanced", "3 right"])
learner = CMOML(num_dims=2, random_state=0).fit(balance.data, balance.target)
heights = learner.transform()[:, 1]
figure = register().knn_plot(
    balance.data,
    names[balance.target],
    k=7,
    dml=learner,
    dml_fitted=True,
    yrange=heights.mean() + 0.6 * np.ptp(heights) * np.array([-1, 1]),
    subtitle="The balance scale in the plane that CMOML learns",
    xlabel="Learned axis 1",
    ylabel="Learned axis 2",
    figsize=(7, 4.8),
)
figure.savefig("demo.png", dpi=110, bbox_inches="tight")
print("Saved demo.png")
