from dml import KANMM
from sklearn.utils import get_tags


def test_the_tag_follows_the_kernel():
    assert get_tags(KANMM(kernel="precomputed")).input_tags.pairwise
    assert not get_tags(KANMM(kernel="rbf")).input_tags.pairwise
