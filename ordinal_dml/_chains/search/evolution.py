"""The default search: a supervised start, then an evolution strategy on the count."""

from dataclasses import replace

import numpy as np

from ..._stats.axes import with_rows
from ..._stats.sampling import sample_rows
from ..._utils.memory import require_memory
from ..._utils.typing import Array
from ..features import Features
from ..problem import ChainProblem
from ..solver import Solver
from .start import best_start

# Sizes of the steps that add to a map, mix its rows and rescale its columns. Those
# that multiply it can tune even its weakest directions, but on few rows fit noise.
_STEPS_ON_FEW_ROWS = np.array([0.15, 0.0, 0.0])
_STEPS_ON_MANY_ROWS = np.array([0.06, 0.3, 0.2])
_HALFWAY_ROWS_PER_FEATURE = 100
# A higher rate gains chains sooner, and then jitters farther around the best map.
_RATE, _FULL_RATE_POPSIZE = 2.3, 20
# The search ends once this many generations count no more than as many before them.
# Stopping sooner is faster, but costs accuracy on few rows.
_PATIENCE = 8
# Random steps get nowhere among more features than this.
_MAX_SEARCHED_FEATURES = 100


class EvolutionStrategy(Solver):
    """``solver="es"``: mirrored Gaussian steps, followed by their ranks."""

    # Further output dimensions slow every count, and measured no better.
    default_dims = 20
    prepares_features = True

    def default_effort(self, is_steady: bool) -> tuple[int, int]:
        """Where the counts are steady, half the trials show the way."""
        return _FULL_RATE_POPSIZE // (2 if is_steady else 1), 36

    def start(self, problem: ChainProblem, features: Features, n_dims: int) -> Array:
        """Return the user's start, or the refined best of the proposed ones."""
        if features.initial is not None:
            return features.initial
        if not features.candidates:
            return np.eye(n_dims, problem.X.shape[1])
        return best_start(
            problem, features.candidates, self.team, self.progress, self.rng
        )

    def search(self, problem: ChainProblem, start: Array) -> Array:
        """Return a map whose metric averages those of the later generations.

        The best single map fits the noise in the count; the average does not.
        """
        if not self._may_search():
            return start
        if start.shape[1] > _MAX_SEARCHED_FEATURES:
            # Wide data is searched within the leading span of the start.
            _, lengths, axes = np.linalg.svd(start, full_matrices=False)
            axes = axes[:_MAX_SEARCHED_FEATURES]
            problem = replace(problem, X=problem.X @ axes.T)
            start = np.diag(lengths[: len(axes)])
        else:
            axes = np.eye(start.shape[1])
        require_memory(
            4.0 * self.popsize * len(start) * max(start.shape),
            f"A population of {self.popsize:,} maps",
            "Lower popsize or num_dims.",
        )
        visited = self._walk(problem, start, axes)
        later = visited[len(visited) // 2 :]
        _, lengths, mean_axes = np.linalg.svd(np.vstack(later), full_matrices=False)
        mean = lengths[:, np.newaxis] * mean_axes / np.sqrt(len(later))
        return with_rows(mean, len(start)) @ axes

    def _walk(self, problem: ChainProblem, start: Array, axes: Array) -> list[Array]:
        """Return the map of each generation, at unit norm."""
        counter, n_pairs = problem.counter(), (self.popsize + 1) // 2
        # Few pairs give a noisy direction, which must not be followed as far.
        rate = _RATE * min(np.sqrt(self.popsize / _FULL_RATE_POPSIZE), 1.0)
        A, visited = start / (np.linalg.norm(start) or 1.0), []
        with self._scorer(counter) as score:

            def should_stop_after(count: float) -> bool:
                return self.progress.should_stop_after(count, lambda: A @ axes)

            def own_count() -> float:
                return counter.totals(self.team, A[np.newaxis], problem.anchors)[0]

            for _ in range(self.n_generations):
                steps = _draw_steps(A, len(problem.X), n_pairs, self.rng)
                trials = np.concatenate([A + steps, A - steps])
                counts = score(trials, self._fresh_anchors(problem))
                # Mid-ranks, so that equal counts pull nowhere.
                places = np.sign(counts[:, np.newaxis] - counts).sum(axis=1) / 2
                leads = (places[:n_pairs] - places[n_pairs:]) / n_pairs**2
                A = A + rate * np.tensordot(leads, steps, axes=1)
                A /= np.linalg.norm(A) or 1.0
                visited.append(A)
                if should_stop_after(own_count()) or self._has_levelled():
                    break
        return visited

    def _has_levelled(self) -> bool:
        """Tell whether the last few generations have gained nothing."""
        history = self.progress.history
        if not self.may_stop_early or len(history) < 2 * _PATIENCE:
            return False
        earlier, later = np.reshape(history[-2 * _PATIENCE :], (2, -1)).mean(axis=1)
        return bool(later <= earlier)

    def _fresh_anchors(self, problem: ChainProblem) -> Array | None:
        if problem.anchors is None:
            return None
        return sample_rows(len(problem.X), len(problem.anchors), self.rng)


def _draw_steps(A: Array, n_rows: int, count: int, rng: np.random.Generator) -> Array:
    """Draw random changes to a map of unit norm."""
    n_dims, n_features = A.shape
    plenty = n_rows / (n_rows + _HALFWAY_ROWS_PER_FEATURE * n_features)
    add, mix, rescale = (1 - plenty) * _STEPS_ON_FEW_ROWS + plenty * _STEPS_ON_MANY_ROWS
    return (
        rng.normal(0, add / np.sqrt(A.size), (count, n_dims, n_features))
        + rng.normal(0, mix / np.sqrt(n_dims), (count, n_dims, n_dims)) @ A
        + rng.normal(0, rescale, (count, 1, n_features)) * A
    )
