"""The plain data of an explanation, which every view reads."""

from dataclasses import dataclass, field
from typing import Any

from .._storage.explanations import migrated_neighbors, migrated_sample
from .._utils.typing import Array


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The training rows that vote on one sample, nearest first.

    In an ensemble, the heaviest come first.

    Attributes
    ----------
    indices : ndarray of shape (k,)
        Their positions in the training set.
    row_labels : ndarray of shape (k,)
        Their labels in the training DataFrame's index, else their positions.
    classes : ndarray of shape (k,)
        Their classes.
    weights : ndarray of shape (k,)
        Their votes, which together with the sample's ``background`` sum to 1.
    distances : ndarray of shape (k,) or None
        Their distances; None in an ensemble, whose members each have their own.
    values : ndarray of shape (k, n_features)
        Their features, as given to ``fit``. In a raw table a missing value is None.
    shares : ndarray of shape (k, n_features) or None
        For a linear map, each feature's share of the squared distance. A row sums to
        1, or to 0 at distance zero. A negative share offsets other differences.
    differences : ndarray of shape (k, n_features) or None
        How far each cell is from the sample's: 0 if alike, up to 1 across the column.
    has_labels : bool
        Whether ``row_labels`` are labels, and not just positions.
    indications : ndarray of shape (k, n_classes)
        The probability that each row gives to each class, lowest class first. In the
        case classifier each is the row's class adjusted to the sample; elsewhere it is
        its own class. ``weights @ indications`` plus the sample's ``background`` is its
        distribution.
    """

    indices: Array
    row_labels: Array
    classes: Array
    weights: Array
    distances: Array | None
    values: Array
    shares: Array | None
    differences: Array | None = None
    has_labels: bool = True
    indications: Array | None = None
    # What these rows alone would predict, where they are only for comparison.
    _answer: Any = field(default=None, repr=False)
    # The votes before a score shifted them, if one did.
    _plain_weights: Array | None = field(default=None, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrated_neighbors(state))

    def __len__(self) -> int:
        return len(self.indices)


@dataclass(frozen=True, eq=False)
class Comparable:
    """One of the nearest cases, set beside a sample as an appraiser would.

    Attributes
    ----------
    index : int or None
        Its position in the training set. None once redacted.
    row_label : object
        Its label in the training DataFrame's index, else its position. None once
        redacted.
    label : object
        Its class.
    distance : float or None
        Its learned distance from the sample; None in an ensemble.
    values : ndarray of shape (n_features,)
        Its cells. Missing and hidden values are None.
    score : float or None
        Its own score, where the model has one.
    adjustments : dict or None
        For each column that the model reads and in which the two differ, what the
        sample's cell adds to the score. ``score`` plus these is the sample's score.
    voted : bool
        Whether it had a vote. One that lies beyond the voters is only for comparison.
    weight : float or None
        Its share of the predicted probabilities.
    indication : dict or None
        The probability that it gives each class, once it is adjusted.
    """

    index: int | None
    row_label: Any
    label: Any
    distance: float | None
    values: Array
    score: float | None = None
    adjustments: dict[str, float] | None = None
    voted: bool = True
    weight: float | None = None
    indication: dict[Any, float] | None = None
    # The values as a redacted explanation shows them.
    _shared: Array | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Contrast:
    """The nearest training row of a higher or a lower class than the predicted one.

    It is a real row, and no claim that changing the sample would change its class.

    Attributes
    ----------
    index : int
        Its position in the training set.
    row_label : object
        Its label in the training DataFrame's index, else its position.
    label : object
        Its class.
    distance : float
        Its learned distance from the sample.
    values : ndarray of shape (n_features,)
        Its cells.
    differences : dict
        The sample's cell and its own, in up to three columns in which its cell would
        move the sample's score towards its class. The strongest come first.
    """

    index: int
    row_label: Any
    label: Any
    distance: float
    values: Array
    differences: dict[str, tuple[Any, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class SampleRecord:
    """The fields of :class:`SampleExplanation`, which documents them."""

    label: Any
    values: Array
    feature_names: list[str]
    prediction: Any
    distribution: dict[Any, float]
    neighbors: Neighbors
    euclidean: Neighbors | None
    background: dict[Any, float] | None = None
    relevance: Array | None = None
    has_label: bool = True
    contributions: dict[str, float] | None = None
    score: float | None = None
    baseline: float | None = None
    class_scores: dict[Any, float] | None = None
    novelty: float | None = None
    unusual: list[str] | None = None
    contrasts: dict[str, Contrast] | None = None
    comparables: list[Comparable] | None = None
    thresholds: Array | None = None
    interval: tuple[Any, Any] | None = None
    coverage: float | None = None
    rule: str | None = None
    case_share: float | None = None
    case_vote: dict[Any, float] | None = None
    case_counts: dict[Any, int] | None = None
    score_share: float | None = None
    score_vote: dict[Any, float] | None = None
    words: dict[str, dict[str, float]] | None = None
    unread: list[str] | None = None
    ignored: list[str] | None = None
    hidden: list[str] | None = None
    # Labels that are not text, the name of y, and whether the cases were adjusted.
    _column_labels: list[Any] | None = None
    _outcome: Any = None
    _is_adjusted: bool = False
    # The share of training rows whose answer had at most this one's probability.
    _sureness: float = 1.0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrated_sample(state, Comparable))

    def _groups(self) -> list[tuple[str, Neighbors]]:
        euclidean = [] if self.euclidean is None else [("euclidean", self.euclidean)]
        return [("learned", self.neighbors), *euclidean]
