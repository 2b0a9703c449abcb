"""Print the errors of a package's learners, given "dml" or "ordinal_dml".

The metric learners predict the median of 7 neighbours. Each figure is the mean absolute
error in classes, on the quintiles of a target, over three folds.
"""

import importlib
import sys

import numpy as np
import pandas as pd
from sklearn import datasets, model_selection, neighbors, preprocessing

package = importlib.import_module(sys.argv[1])
learners = {"Euclidean": preprocessing.FunctionTransformer()}
if sys.argv[1] == "ordinal_dml":
    learners["CMOML"] = package.CMOML(random_state=0)
    learners["KCMOML"] = package.KCMOML(random_state=0)
elif hasattr(package, "CMOML"):
    fast = {"chain_size": 7, "neighborhood_size": 20, "solver": "gradient", "n_jobs": 1}
    learners["CMOML"] = package.CMOML(**fast)
    learners["KCMOML"] = package.KCMOML(kernel="rbf", **fast)
learners |= {"MCVSVOR": package.MCVSVOR(), "KMCVSVOR": package.KMCVSVOR()}


def error(learner: object, X: np.ndarray, y: np.ndarray) -> float:
    """Cross-validate one learner."""
    errors = []
    folds = model_selection.KFold(3, shuffle=True, random_state=0)
    for train, test in folds.split(X):
        scaled = preprocessing.StandardScaler().fit(X[train]).transform(X)
        learner.fit(scaled[train], y[train])
        if hasattr(learner, "predict"):
            predicted = learner.predict(scaled[test])
        else:
            Z = learner.transform(scaled)
            index = neighbors.NearestNeighbors(n_neighbors=7).fit(Z[train])
            predicted = np.median(y[train][index.kneighbors(Z[test])[1]], axis=1)
        errors.append(np.abs(predicted - y[test]).mean())
    return np.mean(errors)


problems = {
    "Friedman": datasets.make_friedman1(450, 10, noise=1, random_state=0),
    "diabetes": datasets.load_diabetes(return_X_y=True),
}
table = {
    name: [
        error(each, X, pd.qcut(target, 5, labels=False)) for each in learners.values()
    ]
    for name, (X, target) in problems.items()
}
print(pd.DataFrame(table, list(learners)).round(2).rename_axis(sys.argv[1]))
