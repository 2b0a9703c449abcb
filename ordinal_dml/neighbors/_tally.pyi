from .._utils.typing import Array

def tally_indications(
    quantiles: Array,
    scores: Array,
    rows: Array,
    weights: Array,
    spans: Array,
    case_scores: Array,
    codes: Array,
) -> Array: ...
