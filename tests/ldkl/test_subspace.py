import numpy as np

from fsreg import LDKLClassifier
from fsreg.ldkl.training.subspace import Directions

RNG = np.random.default_rng(0)
BASIS = np.linalg.qr(RNG.normal(size=(100, 100)))[0]
HIDDEN = RNG.normal(size=(3000, 100)) * np.where(np.arange(100) < 10, 1, 0.03)
X = (HIDDEN @ BASIS).astype(np.float32)


def test_the_directions_that_stand_out_from_the_noise_are_kept():
    turned, basis = Directions(X).above(0.4)
    assert basis.shape == (100, 15)
    np.testing.assert_allclose(turned, X @ basis, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(BASIS[:10] @ basis, axis=1), 1, atol=1e-3)
    assert Directions(X).above(0.03)[1] is None
    assert Directions(RNG.standard_normal(X.shape, np.float32)).above(0.7)[1] is None


def test_a_class_is_learnt_from_strong_directions_and_from_a_faint_one():
    for y, noise, least in ((HIDDEN[:, 0] * HIDDEN[:, 1] > 0, 0.2, 0.92), (HIDDEN[:, 50] > 0, "auto", 0.65)):
        options = {"search.folds": 1, "model.noise": noise}
        model = LDKLClassifier(1, trees=1, options=options, random_state=0).fit(X[:2000], y[:2000])
        assert model.score(X[2000:], y[2000:]) > least
