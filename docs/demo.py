"""Explain a prediction on a raw table, then try CMOML in pydml."""

from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from ordinal_dml import ConformalOrdinalClassifier, datasets, metrics, register

print("1. An invented clinic's table, with text and missing values\n")
X, y = datasets.make_clinic(random_state=0)
X, X_new, y, y_new = train_test_split(X, y, random_state=0)
model = ConformalOrdinalClassifier(coverage=0.9).fit(X, y)
error = metrics.rank_mae(y_new, model.predict(X_new))
print(f"On {len(X_new)} new patients, the mean error is {error:.2f} stages.\n")

patient = X_new[1:2]
explanation = model.explain(patient)
print(explanation)
Path("demo.html").write_text(explanation.redacted().to_html(), encoding="utf-8")

print("\n2. The balance scale, by pydml's 7 nearest neighbours\n")
dml, balance = register(), datasets.load_balance()
X = balance.data
y = pd.Categorical.from_codes(balance.target, balance.target_names, ordered=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
knn = dml.kNN(7, dml.CMOML(random_state=0).fit(X_train, y_train)).fit(X_train, y_train)
print(f"Accuracy with the Euclidean distance: {knn.score_orig(X_test, y_test):.3f}")
print(f"Accuracy with CMOML's distance:       {knn.score(X_test, y_test):.3f}")

learner = dml.CMOML(num_dims=2, random_state=0).fit(X, y)
figure = dml.knn_plot(
    X,
    y,
    k=7,
    dml=learner,
    dml_fitted=True,
    subtitle="The balance scale in the plane that CMOML learns",
    xlabel="Learned axis 1",
    ylabel="Learned axis 2",
    figsize=(7, 4.8),
)
figure.savefig("demo.png", dpi=110, bbox_inches="tight")
print("\nSaved the explanation as demo.html, and that plane as demo.png.")
