"""The kernel ridge regression of the classes, from which the kernel learners start."""

import numpy as np

from .._input.training import TrainingSet
from .._stats.ridge import score_and_components
from .._utils.threads import spread
from .._utils.typing import Array
from .kernel import Kernel
from .laplace import LearnedKernel
from .learning import MOST_LANDMARKS, choose_landmarks, learn_kernel
from .left_out import LeftOut, left_out_score
from .mapping import KernelMap

# More come closer to leaving one row out, and cost time.
_N_FOLDS = 4
# Their spread beside the score's. More makes neighbours more alike, and the vote worse.
_OTHER_AXES = 0.5


class Preliminary:
    """A ridge regression of the classes on a kernel, and what follows from it.

    Attributes
    ----------
    rows, sample : ndarray, TrainingSet
        The training rows that it saw, sorted by class.
    fit : RidgeFit
        Its coefficients and axes act on ``mapping.values``.
    """

    def __init__(self, mapping: KernelMap, training: TrainingSet):
        self.mapping, self._training = mapping, training
        self.rows = training.spread_rows()
        self.sample = training.take(self.rows)
        self.fit = mapping.fit_ridge(self.sample)

    def scores_as_new(self) -> Array:
        """Return each row's score by a kernel and a ridge that never saw its label.

        Leaving out a high label lowers the mean of the others. Where the score is weak,
        that alone would sort the rows by class, so the mean is held fixed.
        """
        sample = self.sample
        if not (self.mapping.kernel.is_learned and self._training.is_memorised):
            shifts = sample.hold_out.mean_shifts(sample.target, sample.relative_weights)
            return self.fit.left_out - shifts
        scores = np.full(len(sample), 0.5)  # the mean of any rows' mid-quantiles

        def score_fold(split: tuple[Array, Array]) -> None:
            seen, held = sample.take(split[0]), split[1]
            refit = fit_preliminary(learn_kernel(seen), seen)
            values = refit.mapping.values(sample.X[held])
            scores[held] = values @ refit.fit.coefficients + refit.fit.intercept

        folds = sample.folds(_N_FOLDS, np.random.default_rng(0))
        spread(score_fold, folds if len(folds) > 1 else [])
        return scores

    def left_out(self) -> LeftOut:
        """Record the shifts of the score, once it has a variance of 1."""
        shifts = self.scores_as_new() - self.fit.fitted
        shifts /= np.sqrt(self.fit.explained) or 1.0
        weights = self.sample.relative_weights
        return left_out_score(self._training.X, self.rows, shifts, weights)

    def score_and_axes(self, n_axes: int) -> Array:
        """Return the coefficients of the score, with a variance of 1, and other axes.

        A named kernel's axes are its principal components. Those of the learned kernel
        would mostly repeat the score.
        """
        if not self.mapping.kernel.is_learned:
            return score_and_components(self.fit, n_axes)
        points = landmark_points(self.mapping, self._training)
        axes = _OTHER_AXES * self.mapping.interpolated_axes(points, n_axes)
        return np.vstack([score_and_components(self.fit, 0), axes])


def fit_preliminary(
    kernel: Kernel, training: TrainingSet, most_landmarks: int = MOST_LANDMARKS
) -> Preliminary:
    """Regress on evenly spread landmarks, as many as the kernel needs."""
    landmarks = choose_landmarks(kernel, training, n_auto=most_landmarks)
    return Preliminary(KernelMap(kernel, landmarks), training)


def landmark_points(mapping: KernelMap, training: TrainingSet) -> Array:
    """Place the landmarks for a map's other axes, which must not show their labels."""
    kernel = mapping.kernel.name
    assert isinstance(kernel, LearnedKernel)
    place = kernel.scaled if training.is_memorised else kernel.directions
    return place(mapping.landmark_rows)
