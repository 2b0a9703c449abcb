"""What ``report`` returns."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from .._display import layout
from .._display.wording import label_text
from ..explain._export import as_json
from .facts import Facts
from .findings import findings_of
from .sections import drawn, sections_of

_SUBGROUP_COLUMNS = ["column", "value", "rows", "rank_mae", "bias", "coverage"]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """How a model did on some rows. It holds no row, and no identifier.

    Attributes
    ----------
    scores : DataFrame or None
        By measure, named as in :mod:`~ordinal_dml.metrics`: ``value``, its 95% interval
        from ``low`` to ``high``, and the ``baseline`` of the best fixed answer, which
        is None where the model holds no training rows. None without y.
    subgroups : DataFrame or None
        ``column``, ``value``, ``rows``, ``rank_mae``, ``bias`` (predicted less true
        rank) and, with intervals, ``coverage``. None without labels and ``by``.
    drift : DataFrame or None
        By column: its ``shift`` from 0 to 1, and whether that is ``flagged`` as both
        real and large. None where the model holds no training rows.
    """

    _facts: Facts

    @property
    def scores(self) -> pd.DataFrame | None:
        """The scores, with their intervals and baselines."""
        return None if self._facts.scores is None else self._facts.scores.copy()

    @property
    def subgroups(self) -> pd.DataFrame | None:
        """A line for each subgroup."""
        lines = self._facts.subgroups
        return None if lines is None else lines.filter(_SUBGROUP_COLUMNS)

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

    def to_html(self) -> str:
        """Return one page to mail or print, with no script or outside resource.

        Returns
        -------
        str
            A whole document.
        """
        return layout.page(
            "report.html",
            title=self._title(),
            findings=findings_of(self._facts),
            sections=sections_of(self._facts),
            drawn=drawn,
        )

    def _title(self) -> str:
        facts = self._facts
        of = "" if facts.outcome is None else f" of {label_text(facts.outcome)}"
        return f"{facts.model}{of}, on {facts.n_rows:,} row{'s' * (facts.n_rows > 1)}"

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
        return "\n\n".join(parts)


def _as_lines(value: Any) -> Any:
    if not isinstance(value, pd.DataFrame):
        return value
    return value.reset_index(drop=value.index.name is None).to_dict("records")
