"""The package's main job, run on an installed copy that has no pydml beside it."""

import importlib.util
import sys

from sklearn.model_selection import train_test_split

import ordinal_dml as od

assert od.__file__.startswith(sys.prefix) and importlib.util.find_spec("dml") is None
X, y = od.datasets.load_balance(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0)
scorer = od.metrics.get_scorer("c_index")
baseline = scorer(od.OrdinalKNN(7).fit(X, y), X_test, y_test)
for learner in (od.CMOML(random_state=0), od.KMCVSVOR(), od.MCVSVOR(), od.LODML()):
    model = od.OrdinalKNN(7, learner).fit(X, y)
    assert scorer(model, X_test, y_test) > baseline, learner
    assert len(model.explain(X_test).to_frame()) == 7 * len(X_test)

table, severity = od.datasets.make_clinic(300, random_state=0)
model = od.ConformalOrdinalClassifier().fit(table[5:], severity[5:])
assert model.predict_interval(table[:5]).shape == (5, 2)
assert "<style>" in model.explain(table[:1]).to_html()
