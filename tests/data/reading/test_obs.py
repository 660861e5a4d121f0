import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg.data.configs import AnnDataConfig
from fsreg.errors import FsregError, FsregWarning

anndata = pytest.importorskip("anndata")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

X = np.arange(12, dtype=np.float32).reshape(4, 3)
OBS = pd.DataFrame(
    {"y": [0, 1, 0, 1], "clin_age": [50, 60, 70, 80], "clin_sex": list("FMMF"), "lab": list("aabb")},
    list("pqrs"),
)


@pytest.fixture
def save(tmp_path):
    def save(name, kind, obs=OBS, genes="ABC"):
        cells = anndata.AnnData(kind(X), obs=obs.copy(), var=pd.DataFrame(index=list("ABC")))
        cells[:, list(genes)].copy().write_h5ad(tmp_path / name)
        return str(tmp_path / name)

    return save


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_covariates_come_from_obs_in_training_and_prediction(kind, save, predict_from):
    config = AnnDataConfig(path=save("a.h5ad", kind), covariates=["clin_*", "C"])
    data = config.build(0)
    assert data.covariates == data.names[2:] == ("C", "clin_age", "clin_sex=F", "clin_sex=M")
    assert sparse.issparse(data.X) == (kind is not np.asarray)
    assert dense(data.X)[:2].tolist() == [[0, 1, 2, 50, 1, 0], [3, 4, 5, 60, 0, 1]]
    features, _ = predict_from(config, save("b.h5ad", kind, OBS.assign(clin_sex="M"), "CBA"))
    assert dense(features)[0].tolist() == [0, 1, 2, 50, 0, 1]


def test_an_empty_covariate_beside_a_sparse_matrix_is_named(save):
    path = save("a.h5ad", sparse.csr_matrix, OBS.assign(clin_age=[1, np.nan, 2, 3]))
    with pytest.raises(FsregError, match="obs 'q', column 'clin_age' is empty"):
        AnnDataConfig(path=path, covariates="clin_age").build(0)


@pytest.mark.parametrize(("kind", "gap"), [(np.asarray, np.nan), (sparse.csr_matrix, 0)])
def test_a_test_file_may_lack_genes(kind, gap, save):
    files = {"path": save("a.h5ad", kind), "test_path": save("b.h5ad", kind, genes="CA")}
    with pytest.warns(FsregWarning, match="lacks 1 of the 3 training columns"):
        np.testing.assert_array_equal(dense(AnnDataConfig(**files).build(0).X)[-1], [9, gap, 11])
    assert dense(AnnDataConfig(**files, shared_features=True).build(0).X)[3:5].tolist() == [[9, 11], [0, 2]]


def test_the_batch_comes_from_obs(save, predict_from):
    config = AnnDataConfig(path=save("a.h5ad", sparse.csr_matrix), batch="lab")
    features, rows = predict_from(config, config.path)
    assert (features.tolist(), rows.X["lab"].tolist(), config.build(0).names) == (
        X.tolist(),
        list("aabb"),
        tuple("ABC"),
    )
