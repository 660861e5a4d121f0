import io

import numpy as np
import pytest
from scipy import sparse
from scipy.io import mmwrite

from fsreg.data.configs import AnnDataConfig, TableConfig
from fsreg.errors import FsregError

X = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [0, 0, 3, 4], [0, 0, 0, 0]])
FEATURES = "".join(f"E{i}\t{symbol}\tGene Expression\n" for i, symbol in enumerate(["A", "B", "C", "C"]))


@pytest.fixture
def save(write, tmp_path):
    def save(prefix="", end="", features="features", X=X):
        matrix = io.BytesIO()
        mmwrite(matrix, sparse.coo_array(X.T), symmetry="general")
        write(matrix.getvalue(), f"cells/{prefix}matrix.mtx{end}")
        write(FEATURES, f"cells/{prefix}{features}.tsv{end}")
        write("p-1\nq-1\nr-1\ns-1\n", f"cells/{prefix}barcodes.tsv{end}")
        labels = write("barcode,label\ns-1,y\nr-1,x\nq-1,y\np-1,x\n", "labels.csv")
        return {"path": str(tmp_path / "cells"), "labels_path": labels}

    return save


@pytest.mark.parametrize("kind", [TableConfig, AnnDataConfig])
@pytest.mark.parametrize("layout", [{"end": ".gz"}, {"features": "genes"}, {"prefix": "GSM1_"}])
def test_a_10x_folder_is_read_sparse_in_training_and_prediction(save, predict_from, kind, layout):
    paths = save(**layout)
    data = kind(**paths, test_path=paths["path"]).build(0)
    assert (data.names, data.X.toarray().tolist()) == (("E0", "E1", "E2", "E3"), 2 * X.tolist())
    assert data.y.tolist() == ["x", "y"] * 4
    features, later = predict_from(kind(**paths), paths["path"])
    assert (features.toarray().tolist(), later.ids.tolist()) == (X.tolist(), ["p-1", "q-1", "r-1", "s-1"])


def test_symbols_name_the_features_and_repeats_are_merged_on_request(save, advised, predict_from, write):
    with pytest.raises(FsregError, match="more than one feature named 'C'") as error:
        TableConfig(**save(), names="symbol").build(0)
    for options, merged in zip(advised(error.value), (7, 3.5), strict=True):
        config = TableConfig(**save(), names="symbol", **options)
        data = config.build(0)
        assert (data.names, data.X.toarray()[2].tolist()) == (("A", "B", "C"), [0, 0, merged])
    assert predict_from(config, write("C,B,A\n1,2,3\n"))[0].toarray().tolist() == [[3, 2, 1]]


def test_a_lone_matrix_names_its_missing_companions(save, tmp_path):
    paths = save() | {"path": str(tmp_path / "cells" / "matrix.mtx")}
    assert len(TableConfig(**paths).build(0)) == 4
    for name in ("features.tsv", "barcodes.tsv"):
        (tmp_path / "cells" / name).unlink()
    with pytest.raises(FsregError, match=r"Put features\.tsv and barcodes\.tsv in its folder"):
        TableConfig(**paths).build(0)


def test_a_matrix_that_does_not_fit_is_refused(save, tmp_path):
    with pytest.raises(FsregError, match=r"4 rows and 3 columns, but .* 4 barcodes"):
        TableConfig(**save(X=X[:3])).build(0)
    paths, matrix = save(), tmp_path / "cells" / "matrix.mtx"
    with pytest.raises(FsregError, match=r"Add data\.labels_path"):
        TableConfig(path=paths["path"]).build(0)
    matrix.write_bytes(matrix.read_bytes()[:-12])
    with pytest.raises(FsregError, match="not a valid Matrix Market file"):
        TableConfig(**paths).build(0)
