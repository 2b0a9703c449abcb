"""MCVSVOR and KMCVSVOR."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .._base.dims import kernel_dims, linear_dims
from .._base.learner import KernelLearner
from .._input.odd_values import warn_of_codes, warn_of_mixed_units
from .._input.training import TrainingSet
from .._regression.kernel import KERNEL_RULES, Kernel, KernelName, resolve_kernel
from .._regression.learning import LEAST_LANDMARKS, choose_landmarks, learn_kernel
from .._regression.mapping import KernelMap, LinearMap
from .._regression.preliminary import fit_preliminary
from .._stats.ridge import RidgeFit
from .._storage.estimator import fitting
from .._utils.params import RANDOM_STATE, Rule, real, seeded_generator, warn_if_ignored
from .._utils.typing import Array, Data, Seed
from ._base import ThresholdClassifier
from ._problem import (
    THRESHOLD_RULES,
    fit_linear_pilot,
    hinge_cost,
    papers_setting,
    problem_of,
    ridge_scores,
    with_penalty,
)
from ._solver.model import fit_linear, fit_standardised
from ._steps import (
    Solve,
    calibrated_link,
    distinct_cases,
    fit_exact_kernel,
    fit_on_landmarks,
    guard_against_outliers,
    left_out_positions,
    on_merged_classes,
    solve_without_collapse,
    sort_by_class,
    with_other_axes,
)

# The rows up to which a kernel is exact, and the most landmarks beyond. A named kernel
# then fills the default cache. The learned one leaves most rows on a margin, where each
# slows the exact solver. More landmarks cost their square per row.
_NAMED_LIMITS, _LEARNED_LIMITS = (16_384, 500), (1500, 600)
# A component is left out if the ridge keeps less than this share of its effect. A lower
# share follows the kernel more closely, and each component costs its square per row.
_LEAST_EFFECT = 0.4
# For a ridge regression that only judges the noise. More cost their square per row.
_PILOT_LANDMARKS = 300


class MCVSVOR(ThresholdClassifier):
    """Minimum Class Variance Support Vector Ordinal Regression (MCVSVOR).

    Learns a linear score ``w @ x`` and ascending thresholds b with wide margins, where
    a margin is measured against the spread within the classes. The objective to
    minimise is::

        w' A w / 2 + C * sum over i, j of max(0, 1 - s (w' x_i - b_j))
        A = (1 - shrinkage) * S + shrinkage * tau * I

    The sum runs over rows i and thresholds j. The sign s is 1 if the class of row i
    lies above threshold j, and -1 otherwise. S is the within-class covariance, and
    ``tau = trace(S @ S) / trace(S)``. The model is a classifier, and also a metric
    learner whose first axis is the score.

    A number for ``rho`` gives the paper's method: ``A = n_samples * S + rho * I`` on
    the columns as given, with each row held to its two adjacent thresholds only.
    The default standardises the columns, so that their units do not matter.

    Parameters
    ----------
    C : float or "auto", default="auto"
        Cost of a margin violation. "auto" is 0.3, unless the left-out error of a ridge
        regression clearly calls for another penalty. With ``rho``, "auto" is always
        0.3, and ``C`` is on the paper's scale, about ``n_samples`` times larger.
    shrinkage : float in (0, 1] or "auto", default="auto"
        How far the within-class scatter is shrunk towards a multiple of the
        identity. 1 gives plain SVOR, with ``C`` divided by that multiple. "auto" is
        0.5, unless that ridge regression clearly calls for another value.
    rho : float, default=None
        The paper's ridge on the summed scatter. A number asks for the paper's problem,
        on the columns as they are given. It replaces ``shrinkage``, and switches ``C``
        to the paper's scale, about ``n_samples`` times larger.
    constraints : {"auto", "explicit", "implicit"}, default="auto"
        With "explicit", each threshold is fitted to its two adjacent classes only, as
        in the paper. With "implicit", each is fitted to all rows. "auto" means
        "explicit" if ``rho`` is given, and "implicit" otherwise.
    num_dims : int, float or None, default=None
        The number of output dimensions, or a share of the variance of X. The default is
        as in :class:`CMOML`.
    residual_weight : float in [0, 1], default=0.2
        Weight of the directions other than the score in the learned distance.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights of each class's rows.
    tol : float, default=1e-8
        The relative duality gap to reach.
    max_iter : int, default=None
        The limit on the Newton and interior point iterations together. None means
        2,000.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The score is ``X @ coef_``.
    thresholds_ : ndarray of shape (n_classes - 1,)
        Ascending. The prediction is
        ``label_order_[np.searchsorted(thresholds_, score, side="right")]``.
    L_ : ndarray of shape (num_dims, n_features)
        The learned map.
    feature_importances_ : ndarray of shape (n_features,)
        As in :class:`CMOML`.
    C_, shrinkage_ : float
        The cost and the shrinkage in use.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted; the columns of ``predict_proba``.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    ``predict_proba`` comes from a proportional odds model fitted to the training
    scores. It has cutpoints of its own, so near a threshold neither its mode nor
    its median need equal ``predict``. ``metadata()`` adds the relative
    ``duality_gap``.

    If some cells are outliers, the default fits twice: once with each outlier moved to
    the end of its column's usual range, and once with the cells as they are. It keeps
    the fit with the lower absolute error on the training rows.

    On imbalanced classes the optimum can be to predict one class for every row. The
    score then comes from a second fit with balanced classes, and the thresholds from
    the true class shares. With ``rho`` the optimum is kept, with a warning.

    References
    ----------
    J. Hu, X. Wang, Z. Huang. "A Novel Ordinal Regression Method with Minimum Class
    Variance Support Vector Machine".

    Examples
    --------
    >>> from ordinal_dml.datasets import load_balance
    >>> X, y = load_balance(return_X_y=True)
    >>> MCVSVOR().fit(X, y).predict([[5, 4, 1, 2], [3, 3, 3, 3], [1, 2, 4, 4]])
    array([0, 1, 2])
    """

    _coefficient_name = "coef_"
    _rules: ClassVar[dict[str, Rule]] = THRESHOLD_RULES

    def __init__(
        self,
        C: float | str = "auto",
        *,
        shrinkage: float | str = "auto",
        rho: float | None = None,
        constraints: str = "auto",
        num_dims: float | None = None,
        residual_weight: float = 0.2,
        class_weight: Any = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
        label_order: Data = None,
    ):
        self.C = C
        self.shrinkage = shrinkage
        self.rho = rho
        self.constraints = constraints
        self.num_dims = num_dims
        self.residual_weight = residual_weight
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Learn the score, the thresholds and the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 equals a repeated row, and 0 drops the row. If ``C`` is chosen
            from the data, only the ratios matter; otherwise the weights multiply ``C``.
            A class whose rows are all dropped keeps its column, and is never predicted.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. A row is left out together with
            its whole group. By default, copies and near-copies of a row are a group.

        Returns
        -------
        self
            The fitted model.
        """
        training = self._read_training_set(X, y, sample_weight, groups)
        X = training.X
        if setting := papers_setting(self):
            warn_of_mixed_units(training, setting)
        else:
            warn_of_codes(training)
        scaled, chooses_cost = setting is None, self.C == "auto"
        training = distinct_cases(
            training,
            groups,
            self.class_weight,
            scaled=scaled,
            chooses_cost=chooses_cost,
        )
        dims = linear_dims(self.num_dims, X, training.relative_weights, scaled=scaled)
        problem, ridge = problem_of(self, dims.count), None
        rows, classes = sort_by_class(training)
        if scaled:
            problem, ridge = fit_linear_pilot(
                training,
                problem,
                chooses_cost=chooses_cost,
                chooses_shrinkage=self.shrinkage == "auto",
            )
        else:
            problem = guard_against_outliers(problem, training, rows, classes)

        fit = fit_standardised if scaled else fit_linear
        decision, model, self._metadata = solve_without_collapse(
            lambda *stated: fit(X.take(rows, axis=0), *stated),
            rows,
            classes,
            problem,
            X.shape[1],
        )

        link = calibrated_link(model, rows, classes, ridge)
        self._store_score(decision, training.labels, rows, model, link)
        self.L_ = dims.fitted(model.L, X, rows, LinearMap())
        self.C_, self.shrinkage_ = self._metadata.pop("C"), problem.penalty.shrinkage
        return self


class KMCVSVOR(ThresholdClassifier, KernelLearner):
    """Kernel Minimum Class Variance Support Vector Ordinal Regression (KMCVSVOR).

    Minimises the objective of :class:`MCVSVOR` in the feature space of a kernel::

        w' A w / 2 + C * sum over i, j of max(0, 1 - s (f(x_i) - b_j))

    The score ``f(x) = w' phi(x)`` is a weighted sum of the kernel between x and the
    training rows, and A is the shrunken within-class covariance of ``phi(x)``.

    A number for ``rho`` with a named ``kernel`` gives the paper's method. The default
    learns the kernel too, and chooses ``C`` from the noise in the labels.

    Parameters
    ----------
    C : float or "auto", default="auto"
        Cost of a margin violation. With the learned kernel, "auto" follows the noise
        that a ridge regression finds in the labels. With any other it is 0.3.
    shrinkage : float in (0, 1] or "auto", default=0.5
        As in :class:`MCVSVOR`, but "auto" is 0.5. Small values slow an exact fit.
    rho : float, default=None
        The paper's ridge on the summed scatter. A number asks for the paper's problem,
        on the columns as they are given. It replaces ``shrinkage``, and switches ``C``
        to the paper's scale, about ``n_samples`` times larger.
    constraints : {"auto", "explicit", "implicit"}, default="auto"
        With "explicit", each threshold is fitted to its two adjacent classes only, as
        in the paper. With "implicit", each is fitted to all rows. "auto" means
        "explicit" if ``rho`` is given, and "implicit" otherwise.
    num_dims : int, float or None, default=None
        The number of output dimensions. The default is at least two, and otherwise no
        more than the columns of X.
    residual_weight : float in [0, 1], default=0.1
        Weight of the directions other than the score in the learned distance.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weights of each class's rows.
    tol : float, default=1e-3
        Bounds the relative duality gap and, in an exact fit, the largest violation
        of the optimality conditions.
    max_iter : int, default=None
        The limit on the steps of the exact solver (SMO); None means 20 million. With
        landmarks or the linear kernel, it is as in :class:`MCVSVOR`.
    kernel : str or callable, default="auto"
        "auto" learns a kernel from the labels, and gives the same model in any units.
        With ``gamma`` or ``rho`` it means "rbf". Any of scikit-learn's pairwise
        kernels, "precomputed", or a function of two rows works on the columns as they
        are given. An indefinite kernel needs a number in ``n_landmarks``.
    gamma : float, default=None
        The kernel's coefficient; by default from the spread of the data.
    degree : float, default=3
        Degree of the polynomial kernel.
    coef0 : float, default=1
        Constant of the polynomial and sigmoid kernels.
    kernel_params : dict, default=None
        Keyword arguments for a callable kernel.
    n_landmarks : int, "auto" or None, default="auto"
        The number of training rows, called landmarks, on which the kernel is
        approximated (the Nystrom method). None uses the exact kernel, and a number
        selects that many rows at random. With the learned kernel, "auto" is exact up to
        1,500 rows. Beyond that it takes 200 to 600 evenly spread rows and, if ``C`` is
        "auto", only the kernel's leading components on them. With another kernel it is
        exact up to 16,384 rows, and takes 500 beyond.
    cache_size : float, default=2048
        The memory that an exact fit may use for the kernel matrix, in MiB.
    random_state : int or RandomState, default=None
        Seed for the landmarks.
    label_order : array-like, default=None
        The labels from lowest to highest; see :func:`to_ranks`.

    Attributes
    ----------
    dual_coef_ : ndarray of shape (n_samples,)
        The score is ``K(X, X_) @ dual_coef_``.
    thresholds_ : ndarray of shape (n_classes - 1,)
        As in :class:`MCVSVOR`.
    L_ : ndarray of shape (num_dims, n_samples)
        The learned map, acting on ``K(X, X_)``.
    landmark_indices_ : ndarray
        The training rows whose kernel columns the model uses.
    feature_importances_ : ndarray of shape (n_features,)
        As in :class:`CMOML`. With a precomputed kernel, it is absent.
    gamma_ : float or None
        The coefficient in use; None with the learned kernel.
    C_, shrinkage_ : float
        The cost and the shrinkage in use.
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted; the columns of ``predict_proba``.
    label_order_ : ndarray of shape (n_classes,)
        The classes, lowest first.

    Notes
    -----
    With the learned kernel, ``transform`` places each training row where it would be if
    it were new: its *left-out position*. Any other row is at ``K(X, X_) @ L_.T``. With
    a named kernel, all rows are placed by that formula,
    and training rows then look better separated than new ones.

    The learned kernel clips a value outside a column's training range to that range.

    With more than 20 classes, the default settings learn the score on 20 runs of
    adjacent classes, and then place every threshold at its optimum for that score. A
    number for ``C``, or ``n_landmarks=None``, solves the problem with all classes.

    ``predict`` and ``decision_function`` use the fitted score for every row.
    Probabilities and ``metadata()`` are as in :class:`MCVSVOR`.

    References
    ----------
    J. Hu, X. Wang, Z. Huang. "A Novel Ordinal Regression Method with Minimum Class
    Variance Support Vector Machine".
    """

    _coefficient_name = "dual_coef_"
    _rules: ClassVar[dict[str, Rule]] = {
        **THRESHOLD_RULES,
        **KERNEL_RULES,
        "cache_size": real(0),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        C: float | str = "auto",
        *,
        shrinkage: float | str = 0.5,
        rho: float | None = None,
        constraints: str = "auto",
        num_dims: float | None = None,
        residual_weight: float = 0.1,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int | None = None,
        kernel: KernelName = "auto",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_landmarks: int | str | None = "auto",
        cache_size: float = 2048,
        random_state: Seed = None,
        label_order: Data = None,
    ):
        self.C = C
        self.shrinkage = shrinkage
        self.rho = rho
        self.constraints = constraints
        self.num_dims = num_dims
        self.residual_weight = residual_weight
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_landmarks = n_landmarks
        self.cache_size = cache_size
        self.random_state = random_state
        self.label_order = label_order

    @fitting
    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, *, groups: Data = None
    ) -> Self:
        """Learn the score, the thresholds and the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, or with a precomputed kernel their kernel matrix.
        y : array-like of shape (n_samples,)
            Their ordered labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 equals a repeated row, and 0 drops the row. If ``C`` is chosen
            from the data, only the ratios matter; otherwise the weights multiply ``C``.
            A class whose rows are all dropped keeps its column, and is never predicted.
        groups : array-like of shape (n_samples,), default=None
            The person, firm or other unit of each row. A row is left out together with
            its whole group. By default, copies and near-copies of a row are a group.

        Returns
        -------
        self
            The fitted model.
        """
        training = self._read_training_set(X, y, sample_weight, groups)
        X = training.X
        kernel = resolve_kernel(self, training, papers_setting(self))
        scaled, chooses_cost = kernel is None, self.C == "auto"
        training = distinct_cases(
            training,
            groups,
            self.class_weight,
            scaled=scaled,
            chooses_cost=chooses_cost,
        )
        dims = kernel_dims(self.num_dims, X, training.relative_weights, kernel)
        problem, ridge = problem_of(self, 1 if scaled else dims.count), None
        rows, classes = sort_by_class(training)
        if kernel is None:
            kernel = learn_kernel(training)
            exact_up_to, n_auto = _LEARNED_LIMITS
            most = n_auto if len(rows) > exact_up_to else _PILOT_LANDMARKS
            pilot = fit_preliminary(kernel, training, most)
            ridge = ridge_scores(pilot)
            if chooses_cost:
                C = hinge_cost(pilot) * problem.penalty.shrinkage
                problem = with_penalty(problem, C=C)
        else:
            problem = guard_against_outliers(
                problem, training, rows, classes, kernel.name
            )
        is_automatic = scaled and chooses_cost and self.n_landmarks == "auto"
        mapping, solve = self._solver(
            kernel, training, rows, pilot.fit if is_automatic else None
        )
        if is_automatic and not problem.explicit:
            solve = partial(on_merged_classes, solve)
        decision, model, self._metadata = solve_without_collapse(
            solve, rows, classes, problem, X.shape[1], ridge
        )

        if ridge is None:
            self.L_, left_out = dims.fitted(model.L, X, rows, mapping), None
            if kernel.name != "linear" or training.is_memorised:
                known = training.merged(groups).grouped(groups, [])
                ridge = ridge_scores(fit_preliminary(kernel, known, _PILOT_LANDMARKS))
        else:
            L = with_other_axes(model, mapping, training, self.residual_weight, dims)
            self.L_ = dims.fitted(L, X, rows, mapping)
            left_out = left_out_positions(model, self.L_, training, rows, ridge)
        link = calibrated_link(model, rows, classes, ridge)
        self._store_score(decision, training.labels, rows, model, link)
        self._store_kernel(mapping, left_out)
        self.C_, self.shrinkage_ = self._metadata.pop("C"), problem.penalty.shrinkage
        return self

    def _is_exact(self) -> bool:
        # A learned kernel would take light rows as landmarks. Class weights lift them.
        arguments = self.kernel, self.gamma, self.rho, self.class_weight
        return arguments != ("auto", None, None, None)

    def _solver(
        self, kernel: Kernel, training: TrainingSet, rows: Array, pilot: RidgeFit | None
    ) -> tuple[KernelMap, Solve]:
        """Choose the landmarks, and solve the problem exactly or on them.

        A ``pilot`` on the same landmarks lends the components that matter.
        """
        exact_up_to, n_auto = _LEARNED_LIMITS if kernel.is_learned else _NAMED_LIMITS
        rng = seeded_generator(self.random_state)
        landmarks = choose_landmarks(
            kernel, training, self.n_landmarks, rng, n_auto, exact_up_to
        )
        mapping = KernelMap(kernel, landmarks)
        # The linear kernel's Nystrom features are few and exact, and survive a shift.
        if self.n_landmarks not in (None, "auto") or self.kernel == "linear":
            cause = "kernel" if self.kernel == "linear" else "n_landmarks"
            warn_if_ignored(
                self, "cache_size", beside=f"{cause}={getattr(self, cause)!r}"
            )
        elif len(landmarks) == len(rows):
            exact = partial(fit_exact_kernel, kernel, rows, cache_size=self.cache_size)
            return mapping, exact
        if pilot is None or not pilot.penalty:
            basis = mapping.nystrom_basis()
        else:
            n_needed = np.count_nonzero(pilot.shares > _LEAST_EFFECT)
            basis = pilot.axes[:, : max(n_needed, LEAST_LANDMARKS)]
        return mapping, partial(fit_on_landmarks, mapping, basis, rows)
