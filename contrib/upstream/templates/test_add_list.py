from dml import LDA, PCA, MultiDML_kNN
from sklearn.datasets import load_iris


def test_each_learner_of_a_list_is_added():
    knn = MultiDML_kNN(3)
    knn.add([LDA(), PCA()])
    knn.fit(*load_iris(return_X_y=True))
    assert knn.dmls_string() == ["EUCLIDEAN", "LDA", "PCA"]
