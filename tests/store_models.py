"""Add to tests/data the pickles that the current format lacks."""

import pickle

import numpy as np
from support import DATA, ESTIMATORS, WORDS, as_frame, output, quick

import ordinal_dml as od
from ordinal_dml._base.stored import FORMAT_VERSION

X, y = od.datasets.make_ordinal(40, 3, 3, random_state=0)
QUERIES = as_frame(X, y)[0][24:]

if __name__ == "__main__":
    folder = DATA / f"format_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for cls in ESTIMATORS:
        if (folder / f"{cls.__name__}.pickle").exists():
            continue  # a released pickle is never rewritten
        nested = {"dml_algorithm": quick(od.CMOML)} if cls is od.OrdinalKNN else {}
        model = quick(cls, label_order=WORDS.tolist(), **nested)
        model.fit(as_frame(X[:24], y[:24])[0], WORDS[y[:24]])
        (folder / f"{cls.__name__}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        np.savetxt(folder / f"{cls.__name__}.txt", output(model, QUERIES), "%.12g")
