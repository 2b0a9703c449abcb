"""The chain count and its gradient, as plain functions."""

from ._input.features import check_features
from ._input.frames import check_same_order
from ._input.labels import encode_target
from ._utils.params import N_JOBS, check_value, integer, one_of
from ._utils.threads import thread_team
from ._utils.typing import Array, Data
from .cmoml._counter import ChainCounter, exact_sum
from .cmoml._sample import checked_sizes, radius_sizes


def count_chains(
    X: Data,
    y: Data,
    chain_size: int = 7,
    neighborhood_size: Data = 20,
    *,
    per_sample: bool = False,
    label_order: Data = None,
    n_jobs: int | None = None,
) -> int | float | Array:
    """Count the ordered chains around every sample, which is what CMOML maximises.

    Sort a sample's nearest samples, itself included, by Euclidean distance. A chain
    is a choice of ``chain_size`` of them whose labels, in that order, only rise or
    only fall from the sample's own. At equal distance (within a relative 1e-9 in
    the square) the class farther in rank goes first, then the lower one.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples, for instance a learner's ``transform()``.
    y : array-like of shape (n_samples,)
        Their ordered labels.
    chain_size : int, default=7
        Length of a chain; at most the number of samples is used.
    neighborhood_size : int, "radius" or array-like of shape (n_samples,), default=20
        How many nearest samples to look at; at most all are used. "radius" uses all
        samples within one common distance, chosen so that the median neighbourhood has
        20 samples. Each size is kept between ``chain_size`` and 60.
    per_sample : bool, default=False
        Whether to return each sample's count instead of their sum.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.
    n_jobs : int, default=None
        Number of threads.

    Returns
    -------
    int, float or ndarray of shape (n_samples,)
        Exact integers while they fit in 63 bits, and floats beyond.

    Examples
    --------
    >>> count_chains([[0], [1], [3], [7]], [0, 1, 2, 1], chain_size=3, per_sample=True)
    array([2, 0, 2, 1])
    """
    with thread_team(_checked_jobs(n_jobs)):
        counter = _counter(X, y, chain_size, neighborhood_size, label_order)
        counts = counter.per_sample()
    return counts if per_sample else exact_sum(counts)


def chain_gradient(
    X: Data,
    y: Data,
    chain_size: int = 7,
    neighborhood_size: Data = 20,
    *,
    label_order: Data = None,
    n_jobs: int | None = None,
) -> Array:
    """Compute the direction in which to move each sample to gain chains.

    The count changes only when two successive neighbours of a sample trade places. The
    exact gain of each such swap, times the movement that brings it about, is summed
    over all swaps. Pass the result back through any differentiable map to train that
    map on CMOML's objective.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples, for instance a network's outputs for one batch.
    y : array-like of shape (n_samples,)
        Their ordered labels.
    chain_size : int, default=7
        As in :func:`count_chains`.
    neighborhood_size : int, "radius" or array-like of shape (n_samples,), default=20
        As in :func:`count_chains`.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.
    n_jobs : int, default=None
        Number of threads; it does not change the result.

    Returns
    -------
    ndarray of shape (n_samples, n_features)
        The direction of ascent. Its size follows the count, and is inversely
        proportional to the scale of X, so normalise it before taking a step.

    Notes
    -----
    Let D(p) be the gain of swapping the neighbours at places p and p + 1 around sample
    i. The neighbour j at place p gets ``(D(p) - D(p - 1)) (x_j - x_i) / ||x_j -
    x_i||^2``, and sample i gets the opposite. Swaps with a neighbour at distance 0 are
    skipped. Equally distant neighbours of one class share their slope equally.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [1.2], [3.0]], [0, 2, 1, 2]
    >>> moved = X + 0.05 * chain_gradient(X, y, chain_size=3)
    >>> count_chains(X, y, chain_size=3), count_chains(moved, y, chain_size=3)
    (6, 11)
    """
    with thread_team(_checked_jobs(n_jobs)):
        counter = _counter(X, y, chain_size, neighborhood_size, label_order)
        return counter.gradient()[1]


def _checked_jobs(n_jobs: int | None) -> int | None:
    check_value("n_jobs", n_jobs, N_JOBS)
    return n_jobs


def _counter(
    X: Data, y: Data, chain_size: int, sizes: Data, label_order: Data
) -> ChainCounter:
    """Check the arguments that both functions share."""
    check_value("chain_size", chain_size, integer(1))
    check_same_order(X=X, y=y)
    X = check_features(X)
    ranks = encode_target(y, label_order, len(X)).ranks
    if isinstance(sizes, str):
        check_value("neighborhood_size", sizes, integer(1) | one_of("radius"))
        sizes = radius_sizes(X, chain_size)
    return ChainCounter(X, ranks, chain_size, checked_sizes(sizes, len(X)))
