"""Add to tests/data the variants of the case classifier that the format lacks."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression
from support import DATA, make_reviews

import ordinal_dml as od
from ordinal_dml._storage.estimator import FORMAT_VERSION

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
SHOPS = REVIEWS.assign(shop=[f"shop {row % 17}" for row in range(72)])
# A chequerboard that is too fine for a smooth score.
PLACES = pd.DataFrame(
    np.random.default_rng(0).integers(0, 48, (2012, 2)), columns=["east", "north"]
)
FIELDS = (PLACES.east // 2 + PLACES.north // 2) % 2 + PLACES.east // 24


def cases(**params):
    return od.OrdinalCaseClassifier(random_state=0, **params)


def fitted_models():
    X, y = TABLE[:60], STAGES[:60]
    words = make_column_transformer((TfidfVectorizer(), "review"))
    return {
        "default": cases().fit(X, y),
        "weighted": cases().fit(X, y, np.arange(60) % 4),
        "no_guide": cases(guide=None).fit(X, y),
        "own_guide": cases(guide=LinearRegression()).fit(X, y),
        "no_encoder": cases(encoder=None).fit(X[["age", "glucose"]], y),
        "text_encoder": cases(encoder=words).fit(REVIEWS[:60], STARS[:60]),
        "conformal": od.ConformalOrdinalClassifier(cases(), 0.7, cv=2).fit(X, y),
        "zoned_index": cases().fit(X.set_axis(ZONED), y.set_axis(ZONED)),
        "encoder": od.TableEncoder().fit(X, y),
        "monotone": cases(monotonic_cst={"age": 1, "glucose": 1}).fit(
            X, od.datasets.equal_frequency_labels(X.age * X.glucose.fillna(100), 3)
        ),
        "additive": cases(guide="additive").fit(X, y),
        "groups": cases().fit(X, y, groups=np.arange(60) // 3),
        "prose_and_levels": cases().fit(SHOPS[:60], STARS[:60]),
        "surface": cases().fit(PLACES[:2000], FIELDS[:2000]),
    }


def accounts(models):
    """Return what the models give their users to keep."""
    model = models["default"]
    found = model.counterfactuals(TABLE[60:], ["age", "glucose"])
    return {
        "explanation": models["weighted"].explain(NEW[:2]),
        "redacted": model.explain(NEW[:2]).redacted(["glucose"]),
        "counterfactual": next(filter(None, found)),
    }


def account_data(account):
    if isinstance(account, od.explain.Counterfactual):
        shares = list(account.distribution.values())
        return {**vars(account), "distribution": shares, "text": str(account)}
    return account.to_dict()


def queries_for(model):
    names = list(model.feature_names_in_)
    if "review" in names:
        return SHOPS[60:][names]
    if "east" in names:
        return PLACES[2000:]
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


def store(path, item, data=None):
    if not path.exists():  # a released pickle is never rewritten
        path.write_bytes(pickle.dumps(item, protocol=4))
        if data is not None:
            path.with_suffix(".json").write_text(json.dumps(data) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = DATA / f"records_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    models = fitted_models()
    for name, model in models.items():
        found = {k: v.round(10).tolist() for k, v in outputs(model).items()}
        store(folder / f"{name}.pickle", model, found)
    for name, account in accounts(models).items():
        store(folder / f"{name}.pickle", account, account_data(account))
    store(folder / "unfitted.pickle", cases(n_neighbors=9))
