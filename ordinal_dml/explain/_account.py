"""Choose what an explanation shows, and work out the sums that this needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.typing import Array
from ._records import Comparable, SampleRecord

# More lines tell more, and no longer fit on a sheet or two.
_SHOWN_CONTRIBUTIONS = 8
_SHOWN_COLUMNS = 7


@dataclass(frozen=True)
class Totals:
    """Every number on the page that is no field of the record."""

    n_cases: int
    n_comparables: int
    frequency_share: float
    n_other_contributions: int
    other_contributions: float
    n_other_columns: int
    other_adjustments: list[float]
    n_other_cases: int
    other_cases_share: float | None
    other_cases_vote: dict[Any, float] | None


@dataclass(frozen=True)
class Account:
    """The columns that get a line of their own: as contributions, and in the grid."""

    contributing: list[int]
    compared: list[int]
    totals: Totals


def account_of(sample: SampleRecord, n_cases: int | None = None) -> Account:
    """Show the columns that weigh most, and never one that is ignored or hidden."""
    names, cases = sample.feature_names, (sample.comparables or [])[:n_cases]
    is_read = np.array([name not in (sample.ignored or []) for name in names])
    is_visible = is_read & [name not in (sample.hidden or []) for name in names]
    contributions = np.array(
        [(sample.contributions or {}).get(name, 0.0) for name in names]
    )
    adjustments = np.array(
        [[(case.adjustments or {}).get(name, 0.0) for name in names] for case in cases]
    ).reshape(-1, len(names))
    weights = np.abs(contributions) + np.abs(adjustments).sum(axis=0) / max(
        len(cases), 1
    )
    if not weights.any() and sample.relevance is not None:
        weights = sample.relevance
    has_score = sample.contributions is not None
    contributing, rest = _largest(
        np.abs(contributions), is_read & has_score, _SHOWN_CONTRIBUTIONS
    )
    compared, others = _largest(weights, is_visible, _SHOWN_COLUMNS)
    n_others, share, vote = _other_voters(sample, cases)
    totals = Totals(
        n_cases=sum((sample.case_counts or {}).values()),
        n_comparables=len(cases),
        frequency_share=max(
            round(1 - (sample.case_share or 0) - (sample.score_share or 0), 12), 0.0
        ),
        n_other_contributions=len(rest),
        other_contributions=float(contributions[rest].sum()),
        n_other_columns=len(others),
        other_adjustments=adjustments[:, others].sum(axis=1).tolist(),
        n_other_cases=n_others,
        other_cases_share=share,
        other_cases_vote=vote,
    )
    return Account(contributing.tolist(), compared.tolist(), totals)


def _other_voters(
    sample: SampleRecord, shown: list[Comparable]
) -> tuple[int, float | None, dict[Any, float] | None]:
    """Count the voters that are not shown; give their weight and joint indication."""
    if sample.case_vote is None:
        return 0, None, None
    count = sum((sample.case_counts or {}).values()) - sum(c.voted for c in shown)
    if len(sample.neighbors):  # a line of a frequency table is several voters
        rows = {case.index for case in shown}
        count = sum(row not in rows for row in sample.neighbors.indices.tolist())
    given = (sample.case_share or 0) * np.array(list(sample.case_vote.values()))
    for case in shown:
        if case.weight is None or case.indication is None:
            return count, None, None
        given = (given - case.weight * np.array(list(case.indication.values()))).clip(0)
    if (share := float(given.sum())) < 1e-9:
        return 0, None, None
    return (
        count,
        share,
        dict(zip(sample.case_vote, (given / share).tolist(), strict=True)),
    )


def _largest(sizes: Array, is_allowed: Array, count: int) -> tuple[Array, Array]:
    """Split the columns, largest first; one alone is never left over."""
    order = np.argsort(-sizes, kind="stable")
    order = order[is_allowed[order]]
    count += len(order) == count + 1
    return order[:count], order[count:]
