import dml
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline


def test_a_search_reaches_the_parameters():
    X, y = load_iris(return_X_y=True)
    model = make_pipeline(dml.PCA(), KNeighborsClassifier())
    search = GridSearchCV(model, {"pca__num_dims": [1, 3]}).fit(X, y)
    assert search.best_estimator_[0].transform(X).shape == (150, 3)


def test_a_derived_setting_follows_its_argument():
    X, y = load_iris(return_X_y=True)
    learner = dml.NCA(max_iter=1).set_params(learning_rate="constant")
    assert not learner.fit(X[::9], y[::9]).adaptive_
