import numpy as np
from sklearn.ensemble import RandomForestClassifier

from fsreg.evaluation.forest import Forest
from tests.problems import clustered, workspace


def test_the_forest_agrees_with_scikit_learns_on_new_and_out_of_bag_rows():
    X, y, _ = clustered(n=160, d=10)
    space = workspace(X[:100], y[:100])
    problem = space.problem(space.preprocessings[0], None, space.everything)
    new = space.preprocessed(space.preprocessings[0], X[100:])
    out_of_bag, predicted = Forest(problem, new, 3, seed=0).grow(100).grow(300).predictions()
    peer = RandomForestClassifier(300, max_features=3, oob_score=True, random_state=0).fit(
        problem.train.X, y[:100]
    )
    assert np.abs(predicted[:, 0] - peer.predict_proba(new)[:, 1]).mean() < 0.04
    assert np.abs(out_of_bag[:, 0] - peer.oob_decision_function_[:, 1]).mean() < 0.06
