import gzip

import pytest

from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import concatenated
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.reading.stream import read_batches


@pytest.fixture
def write(tmp_path):
    """Write text or bytes exactly as given, and return the path."""

    def write(content, name="rows.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        raw = content.encode(encoding) if isinstance(content, str) else content
        path.write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
        return str(path)

    return write


@pytest.fixture
def predict_from():
    """Read a file as a model that was trained with `config` would: its features and its rows."""

    def predict_from(config, path, rows=2, allow_missing=False, **options):
        data = config.build(0)
        featuriser = fit_featuriser(data, PreprocessConfig())
        saved = config.for_prediction(data).to_dict()
        later = type(config.for_prediction(data)).from_dict(
            {key: value for key, value in saved.items() if key != "name"} | {"path": path, **options}
        )
        batches = list(read_batches(later, featuriser, rows))
        assert max(map(len, batches)) <= rows
        whole = concatenated(batches)
        return featuriser.transform(whole.X, allow_missing), whole

    return predict_from
