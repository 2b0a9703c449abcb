"""What ``counterfactuals`` returns."""

from dataclasses import dataclass
from typing import Any

from .._display.wording import cell_text, label_text, percent
from ._export import as_json
from ._wording import listed


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """Changes under which the model predicts another class. It prints as a sentence.

    It is a fact about the model, and no claim about causes.

    Attributes
    ----------
    changes : dict
        The old and the new cell, for each column that changes.
    prediction : object
        The class that is then predicted.
    distribution : dict
        Each class's probability then, lowest class first.
    """

    changes: dict[str, tuple[Any, Any]]
    prediction: Any
    distribution: dict[Any, float]

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain JSON data.

        Returns
        -------
        dict
            Keys are strings, a missing value is None, and dates are in ISO 8601. Each
            change is a list of the old and the new cell.
        """
        return dict(as_json(self))

    def __repr__(self) -> str:
        outcome = (
            f"{label_text(self.prediction)}, with a probability of "
            f"{percent(self.distribution[self.prediction])}"
        )
        if not self.changes:
            return f"Nothing has to change: the model already predicts {outcome}."
        changes = [
            f"{label_text(name)} were {cell_text(new)} instead of {cell_text(old)}"
            for name, (old, new) in self.changes.items()
        ]
        return f"If {listed(changes)}, the model would predict {outcome}."
