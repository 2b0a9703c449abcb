"""Fit KMCVSVOR to three curved, ordered classes of 100 points each."""

import matplotlib.pyplot as plt
import numpy as np

from ordinal_dml import KMCVSVOR, plotting

rng = np.random.default_rng(0)
order = ["inner", "middle", "outer"]
ranks = np.repeat([0, 1, 2], 100)
radius, angle = 1 + ranks + rng.normal(0, 0.2, 300), rng.uniform(-0.4, np.pi + 0.4, 300)
X, y = (radius * [np.cos(angle), np.sin(angle)]).T, np.take(order, ranks)

model = KMCVSVOR(label_order=order).fit(X, y)
print(f"Training accuracy {model.score(X, y):.2f}; thresholds", model.thresholds_)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
plotting.plot_classifier(X, y, model, ax=left)
plotting.plot_thresholds(model, ax=right)
figure.savefig("curved_classes.png", dpi=90)
