"""Add to tests/data the pickles that the current format lacks."""

import pickle

import numpy as np
from support import DATA, ESTIMATORS, ON_NUMBERS, WORDS, as_frame, output, quick

import ordinal_dml as od
from ordinal_dml._storage.estimator import FORMAT_VERSION

X, y = od.datasets.make_ordinal(40, 3, 3, random_state=0)
QUERIES = as_frame(X, y)[0][24:]


def as_table(frame):
    """Add a column of text with gaps, for the estimators that take raw tables."""
    return frame.assign(side=np.where(frame.f0 > 0, "east", "west")).mask(
        frame.abs().gt(2).assign(side=frame.f1 > 1)
    )


def queries_for(model):
    return as_table(QUERIES) if "side" in model.feature_names_in_ else QUERIES


def models():
    order = {"label_order": WORDS.tolist()}
    for cls in ESTIMATORS:
        nested = {"dml_algorithm": quick(od.CMOML)} if cls is od.OrdinalKNN else {}
        yield quick(cls, **order, **nested)
    yield od.ConformalOrdinalClassifier(
        quick(od.OrdinalCaseClassifier), 0.7, cv=2, **order
    )
    yield od.TableEncoder()


def stored_output(model):
    queries = queries_for(model)
    values = output(model, queries)
    if hasattr(model, "predict_interval"):
        ends = model.predict_interval(queries)
        values = np.c_[values, od.to_ranks(ends.ravel(), WORDS).reshape(ends.shape)]
    return values


def store(model, path):
    path.write_bytes(pickle.dumps(model, protocol=4))
    np.savetxt(path.with_suffix(".txt"), stored_output(model), "%.12g")


if __name__ == "__main__":
    folder = DATA / f"format_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for model in models():
        path = folder / f"{type(model).__name__}.pickle"
        if path.exists():
            continue  # a released pickle is never rewritten
        frame = as_frame(X[:24], y[:24])[0]
        model.fit(
            frame if type(model) in ON_NUMBERS else as_table(frame), WORDS[y[:24]]
        )
        store(model, path)
    # Each query has copies among the rows of this model.
    if not (path := folder / "copies_ahead.pickle").exists():
        twice = as_frame(np.r_[X, X], np.r_[y, y])[0], WORDS[np.r_[y, y]]
        model = quick(od.OrdinalCaseClassifier, label_order=WORDS.tolist())
        store(model.fit(*twice), path)
