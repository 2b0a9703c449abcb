"""Tune a pipeline on a DataFrame whose labels are ordered words."""

import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ordinal_dml import CMOML, OrdinalKNN, metrics, plotting

X, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
y = pd.qcut(
    progression, 3, labels=["slow", "moderate", "fast"]
)  # an ordered Categorical
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)

pipeline = Pipeline(
    [
        ("scale", StandardScaler().set_output(transform="pandas")),
        ("knn", OrdinalKNN(dml_algorithm=CMOML(num_dims=2, random_state=0))),
    ]
)
search = GridSearchCV(
    pipeline,
    {"knn__n_neighbors": [7, 15, 31]},
    scoring=metrics.get_scorer("c_index"),
    cv=3,
).fit(X, y)
print(search.best_params_, f"test C-index {search.score(X_test, y_test):.3f}")

plotting.plot_classifier(X_test, y_test, search).figure.savefig("text_labels.png")
