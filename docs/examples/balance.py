"""Explain predictions on the balance scale, and look at the learned space."""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import train_test_split

from ordinal_dml import CMOML, OrdinalKNN, datasets, plotting

bunch = datasets.load_balance(as_frame=True)
y = pd.Categorical.from_codes(bunch.target, bunch.target_names, ordered=True)
X, X_test, y, y_test = train_test_split(
    bunch.data, y, test_size=0.2, stratify=y, random_state=0
)
model = OrdinalKNN(3, CMOML(random_state=0)).fit(X, y)

# One test sample of each class.
samples = X_test.iloc[[list(y_test).index(name) for name in bunch.target_names]]
print(model.explain(samples[1:2], euclidean=True))

plotting.plot_neighbors(model, samples[1:2]).figure.savefig("balance_neighbors.png")

figure = plt.figure(figsize=(11, 4.2), layout="constrained")
flat = plotting.plot_projection(model, samples=samples, ax=figure.add_subplot(121))
flat.get_legend().remove()
plotting.plot_projection(
    model, samples=samples, ax=figure.add_subplot(122, projection="3d")
)
figure.savefig("balance_projections.png", dpi=90)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.6), layout="constrained")
plotting.plot_metric(model, ax=left)
plotting.plot_history(model, ax=right)
figure.savefig("balance_search.png", dpi=90)
