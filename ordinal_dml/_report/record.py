"""What ``report`` returns."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from .._display import layout
from .._display.wording import column_namer, label_text
from .._storage.packing import packed, unpacked
from .._utils.typing import Data
from ..explain._export import as_json
from .facts import Facts
from .findings import findings_of
from .sections import drawn, sections_of, source_of
from .subgroups import with_intervals

_SUBGROUP_COLUMNS = [
    "column",
    "value",
    "rows",
    "rank_mae",
    "low",
    "high",
    "bias",
    "bias_low",
    "bias_high",
    "coverage",
]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """How a model did on some rows. It holds no row, and no identifier.

    Attributes
    ----------
    scores : DataFrame or None
        By measure, named as in :mod:`~ordinal_dml.metrics`: ``value``, its 95% interval
        from ``low`` to ``high``, and the ``baseline`` of the best fixed answer, which
        is None where the model holds no training rows. None without y.
        ``c_index`` uses the expected rank if the model gives probabilities; with two
        classes it is then the area under the ROC curve.
    comparison : DataFrame or None
        By measure: the model's ``value``, that of the ``other`` model, their
        ``difference`` (value minus other), and its 95% interval from ``low`` to
        ``high``, from a paired bootstrap. None without ``against``.
    subgroups : DataFrame or None
        ``column``, ``value``, ``rows``, ``rank_mae`` with ``low`` and ``high``,
        ``bias`` with ``bias_low`` and ``bias_high``, and, for a conformal model,
        ``coverage``.
        The bias is the expected rank minus the true rank, or without probabilities the
        predicted rank minus the true one. The intervals hold for all subgroups together
        at least 95% of the time. Crossed columns have tuples as ``column`` and
        ``value``. None without labels and ``by``.
    drift : DataFrame or None
        By column: its ``shift`` from 0 to 1, and whether that is ``flagged`` as both
        real and large. None where the model holds no training rows.
    """

    _facts: Facts

    def __getstate__(self) -> dict[str, Any]:
        return {"_facts": packed(self._facts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self)["_facts"] = unpacked(state["_facts"])

    @property
    def scores(self) -> pd.DataFrame | None:
        """The scores, with their intervals and baselines."""
        return None if self._facts.scores is None else self._facts.scores.copy()

    @property
    def comparison(self) -> pd.DataFrame | None:
        """The scores of both models, and their differences."""
        return None if self._facts.comparison is None else self._facts.comparison.copy()

    @property
    def subgroups(self) -> pd.DataFrame | None:
        """A line for each subgroup."""
        lines = self._facts.subgroups
        return (
            None
            if lines is None
            else with_intervals(lines, len(self._facts.labels)).filter(
                _SUBGROUP_COLUMNS
            )
        )

    @property
    def drift(self) -> pd.DataFrame | None:
        """A line for each column that the model reads."""
        lines = self._facts.drift
        return None if lines is None else lines.filter(["shift", "flagged"])

    def to_dict(self) -> dict[str, Any]:
        """Return the findings and the figures as plain JSON data.

        Returns
        -------
        dict
            What does not apply is None. A table is a list of its lines.
        """
        facts = self._facts
        data = {each.name: getattr(facts, each.name) for each in fields(facts)}
        if facts.subgroups is not None:
            data["subgroups"] = with_intervals(facts.subgroups, len(facts.labels))
        data["findings"] = list(map(asdict, findings_of(facts)))
        data["classes"] = facts.classes.set_axis(pd.Index(facts.labels, name="class"))
        if facts.intervals is not None:
            labels = [*facts.labels.tolist(), None]
            index = pd.Index(
                [labels[r] for r in facts.intervals.index], object, name="class"
            )
            data["intervals"] = facts.intervals.set_axis(index)
        if facts.calibration is not None:
            keys = "predicted", "observed", "rows"
            data["calibration"] = [
                dict(zip(keys, c, strict=True)) for c in facts.calibration
            ]
        if facts.importances is not None:
            data["importances"] = facts.importances.to_dict()
        del data["effects"]
        return as_json({key: _as_lines(value) for key, value in data.items()})

    def to_html(self, *, column_names: Data = None) -> str:
        """Return one page to mail or print, with no script or outside resource.

        Parameters
        ----------
        column_names : dict, default=None
            The name that a reader should see for each column. Others keep their own.

        Returns
        -------
        str
            A whole document.
        """
        facts = self._facts.renamed(column_namer(column_names))
        return layout.page(
            "report.html",
            title=Report(facts)._title(),
            findings=findings_of(facts),
            sections=sections_of(facts),
            source=source_of(facts),
            drawn=drawn,
        )

    def _title(self) -> str:
        facts = self._facts
        of = "" if facts.outcome is None else f" of {label_text(facts.outcome)}"
        return f"Predictions{of}, on {facts.n_rows:,} row{'s' * (facts.n_rows > 1)}"

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        findings = (layout.paragraph([each.text]) for each in findings_of(self._facts))
        parts = ["\n".join([self._title(), *findings])]
        parts += [
            f"{each.title}\n{layout.paragraph(each.sentences)}\n{layout.table(each.rows)}"
            for each in sections_of(self._facts)
            if each.rows
        ]
        return "\n\n".join([*parts, layout.paragraph(source_of(self._facts))])


def _as_lines(value: Any) -> Any:
    if not isinstance(value, pd.DataFrame):
        return value
    return value.reset_index(drop=value.index.name is None).to_dict("records")
