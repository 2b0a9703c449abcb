"""Add to tests/data the variants of the case classifier that the format lacks."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression
from support import DATA, make_reviews, quick

import ordinal_dml as od
from ordinal_dml._base.stored import FORMAT_VERSION

TABLE, STAGES = od.datasets.make_clinic(72, random_state=0)
TABLE = TABLE.assign(
    height=[f"{5 + row % 2}'{row % 12}" for row in range(72)],
    seen=TABLE.first_visit.dt.strftime("%Y-%m-%d"),
)
# Cells that the fits did not meet, and that releases read differently.
NEW = TABLE[60:].assign(
    age=TABLE.age[60:].mask(np.arange(12) == 1),
    district=TABLE.district[60:].mask(np.arange(12) == 2, "abroad"),
    seen=TABLE.seen[60:].mask(np.arange(12) == 3, "2023-06-01T10:00:00"),
)
ZONED = pd.date_range("2024-03-01", periods=60, tz="Europe/Madrid")
REVIEWS, STARS = make_reviews(72)


def cases(**params):
    return quick(od.OrdinalCaseClassifier, **params)


def fitted_models():
    X, y = TABLE[:60], STAGES[:60]
    words = make_column_transformer((TfidfVectorizer(), "review"))
    return {
        "default": od.OrdinalCaseClassifier(random_state=0).fit(X, y),
        "weighted": cases().fit(X, y, np.arange(60) % 4),
        "no_guide": cases(guide=None).fit(X, y),
        "own_guide": cases(guide=LinearRegression()).fit(X, y),
        "no_encoder": cases(encoder=None).fit(X[["age", "glucose"]], y),
        "text_encoder": cases(encoder=words).fit(REVIEWS[:60], STARS[:60]),
        "conformal": od.ConformalOrdinalClassifier(cases(), 0.7, cv=2).fit(X, y),
        "zoned_index": cases().fit(X.set_axis(ZONED), y.set_axis(ZONED)),
        "encoder": od.TableEncoder().fit(X, y),
    }


def queries_for(model):
    names = list(model.feature_names_in_)
    if "review" in names:
        return REVIEWS[60:]
    return NEW if "seen" in names else TABLE[60:][names]


def outputs(model):
    queries = queries_for(model)
    if isinstance(model, od.TableEncoder):
        return {"transform": model.transform(queries)}
    found = {"proba": model.predict_proba(queries)}
    if isinstance(model, od.ConformalOrdinalClassifier):
        ends = model.predict_interval(queries).ravel()
        return found | {"interval": od.to_ranks(ends, model.label_order_)}
    return found | {
        "latent": model.predict_latent(queries),
        "distances": model.kneighbors(queries, 3)[0],
        "left_out_proba": model.predict_proba()[:12],
        "left_out_latent": model.predict_latent()[:12],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = DATA / f"records_{FORMAT_VERSION}"
    folder.mkdir()  # a released pickle is never rewritten
    models = fitted_models()
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        found = {k: v.round(10).tolist() for k, v in outputs(model).items()}
        (folder / f"{name}.json").write_text(json.dumps(found) + "\n")
    explanation = models["weighted"].explain(NEW[:2])
    (folder / "explanation.pickle").write_bytes(pickle.dumps(explanation, protocol=4))
    (folder / "explanation.json").write_text(json.dumps(explanation.to_dict()) + "\n")
    (folder / "unfitted.pickle").write_bytes(pickle.dumps(cases(n_neighbors=9), 4))
