import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fsreg.data.configs import AnnDataConfig
from fsreg.errors import FsregError, FsregWarning

anndata = pytest.importorskip("anndata")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

X = np.arange(12, dtype=np.float32).reshape(4, 3)


@pytest.fixture
def save(tmp_path):
    def save(name="cells.h5ad", kind=np.asarray, columns=(0, 1, 2), raw=True):
        obs = pd.DataFrame(
            {"type": pd.Categorical(["B", "T", None, "B"]), "donor": [1, 1, 2, 2]}, index=list("pqrs")
        )
        var = pd.DataFrame(
            {"symbol": ["NA", "007", "MYC"], "family": ["a", "a", "b"], "entrez": [np.nan, np.nan, 4609]},
            index=["e1", "e2", "e3"],
        )
        cells = anndata.AnnData(kind(X), obs=obs, var=var, layers={"counts": kind(2 * X)})
        if raw:
            cells.raw = anndata.AnnData(kind(3 * X[:, 1:]), obs=obs, var=var[1:])
        cells[:, list(columns)].copy().write_h5ad(tmp_path / name)
        return str(tmp_path / name)

    return save


def dense(matrix):
    return sparse.csr_array(matrix).toarray().tolist()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(("layer", "expected"), [("X", X), ("counts", 2 * X), ("raw", 3 * X[:, 1:])])
def test_the_named_matrix_is_read_in_training_and_prediction(save, predict_from, kind, layer, expected):
    config = AnnDataConfig(path=save(kind=kind), target="type", group="donor", layer=layer, names="symbol")
    data = config.build(0)
    assert dense(data.X) == expected.tolist()
    assert data.names == ("NA", "007", "MYC")[-expected.shape[1] :]
    assert (data.y.tolist(), data.ids.tolist()) == (["B", "T", None, "B"], list("pqrs"))
    features, later = predict_from(config, save("shuffled.h5ad", columns=(2, 0, 1)))
    assert (dense(features), later.y.tolist()) == (expected.tolist(), data.y.tolist())


def test_genes_without_an_id_keep_their_index(save):
    assert AnnDataConfig(path=save(), target="type", names="entrez").build(0).names == ("e1", "e2", "4609")


def test_absent_features_need_consent(save, predict_from):
    config = AnnDataConfig(path=save(kind=sparse.csr_matrix), target="type")
    fewer = save("fewer.h5ad", columns=(0, 2))
    with pytest.raises(FsregError, match="'e2'"):
        predict_from(config, fewer)
    with pytest.warns(FsregWarning, match="count as empty"):
        assert dense(predict_from(config, fewer, allow_missing=True)[0]) == (X * [1, 0, 1]).tolist()


def test_mistakes_give_their_fix(save, write):
    faults = {
        "no matrix 'raw'.*Known: counts, X": {"path": save(raw=False), "layer": "raw"},
        "more than one feature named 'a'": {"path": save(raw=False), "names": "family"},
        "no feature left": {"path": save(raw=False), "ignore": ["e1", "e2", "e3"]},
        "covariates names 'e1'": {"path": save(raw=False), "ignore": "e1", "covariates": "e1"},
        "not a valid .h5ad": {"path": write("a,b\n")},
    }
    for message, options in faults.items():
        with pytest.raises(FsregError, match=message):
            AnnDataConfig(target="type", **options).build(0)


def test_a_layer_named_raw_can_be_told_from_raw(save, advised, predict_from):
    def with_layer(path):
        cells = anndata.read_h5ad(path)
        cells.layers["raw"] = 5 * X
        cells.write_h5ad(path)
        return path

    both, alone = with_layer(save("both.h5ad")), with_layer(save("alone.h5ad", raw=False))
    with pytest.raises(FsregError, match="has both") as error:
        AnnDataConfig(path=both, target="type", layer="raw").build(0)
    found = [AnnDataConfig(path=both, target="type", **each).build(0).X for each in advised(error.value)]
    assert list(map(dense, found)) == [dense(3 * X[:, 1:]), dense(5 * X)]
    # The model remembers which of the two it was trained on.
    assert dense(predict_from(AnnDataConfig(path=alone, target="type", layer="raw"), both)[0]) == dense(5 * X)
