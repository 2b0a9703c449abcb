import sklearn.utils
from dml import KANMM


def is_pairwise(learner):
    if hasattr(sklearn.utils, "get_tags"):  # From scikit-learn 1.6
        return sklearn.utils.get_tags(learner).input_tags.pairwise
    return learner._get_tags()["pairwise"]


def test_the_tag_follows_the_kernel():
    assert is_pairwise(KANMM(kernel="precomputed"))
    assert not is_pairwise(KANMM(kernel="rbf"))
