"""Train a small network on the chain count, and the same network by regression.

The images are scikit-learn's digits, each under one of five grades of blur. Both
networks are judged by the vote of the nearest training images in their output space.
This needs PyTorch, which the package itself does not.
"""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits

import ordinal_dml as od

BLURS = [0.4, 0.55, 0.7, 0.85, 1.0]
N_TRAIN, BATCH, EPOCHS = 1200, 200, 150


def blurred_digits(rng: np.random.Generator) -> tuple[torch.Tensor, np.ndarray]:
    """Return noisy images of equal contrast, and their grades of blur."""
    digits = rng.permutation(load_digits().images)
    y = rng.integers(len(BLURS), size=len(digits))
    X = np.array(
        [gaussian_filter(*p) for p in zip(digits, np.take(BLURS, y), strict=True)]
    )
    X = X / X.std(axis=(1, 2), keepdims=True) + rng.normal(0, 0.1, X.shape)
    return torch.tensor(X[:, np.newaxis], dtype=torch.float32), y


def chain_loss(points: torch.Tensor, y: np.ndarray) -> torch.Tensor:
    """Return a number whose gradient in the points leads to more chains."""
    ascent = od.chain_gradient(points.detach().numpy(), y)
    return -(points * torch.tensor(ascent / (np.linalg.norm(ascent) or 1.0))).sum()


def regression_loss(points: torch.Tensor, y: np.ndarray) -> torch.Tensor:
    """Return the squared error of the outputs' mean as the grade."""
    return ((points.mean(dim=1) - torch.tensor(y)) ** 2).mean()


def error_after_training(loss_of, seed: int) -> float:
    """Train from random weights, and return the vote's error on the other images."""
    rng = np.random.default_rng(seed)
    X, y = blurred_digits(rng)
    torch.manual_seed(seed)
    network = torch.nn.Sequential(
        torch.nn.Conv2d(1, 16, 3),
        torch.nn.ReLU(),
        torch.nn.Flatten(),
        torch.nn.Linear(16 * 6 * 6, 32),
        torch.nn.ReLU(),
        torch.nn.Linear(32, 4),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=3e-3)
    for _ in range(EPOCHS):
        for rows in rng.permutation(N_TRAIN).reshape(-1, BATCH):
            optimiser.zero_grad()
            loss_of(network(X[rows]), y[rows]).backward()
            optimiser.step()
    points = network(X).detach().numpy()
    model = od.OrdinalKNN(7).fit(points[:N_TRAIN], y[:N_TRAIN], groups=range(N_TRAIN))
    return od.metrics.rank_mae(y[N_TRAIN:], model.predict(points[N_TRAIN:]))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, loss_of in {"Chains": chain_loss, "Regression": regression_loss}.items():
        errors = [error_after_training(loss_of, seed) for seed in range(5)]
        print(
            f"{name}: mean error {np.mean(errors):.3f} +- {np.std(errors):.3f} grades"
        )
