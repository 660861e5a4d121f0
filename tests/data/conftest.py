import gzip
import re
import shlex

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from fsreg.cli.arguments import rewritten
from fsreg.data.configs import PreprocessConfig
from fsreg.data.dataset import concatenated
from fsreg.data.preprocessing.featurisers import fit_featuriser
from fsreg.data.reading.stream import read_batches

ADVICE = r"'data\.\w+=\[.*?\]'|data\.\w+=[\w.]*\w"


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
def advised():
    """The `data` options that a message advises, as a shell and then the command line would parse them."""

    def advised(message):
        words = [shlex.split(found)[0] for found in re.findall(ADVICE, str(message))]
        overrides = OverridesParser.create().parse_overrides([rewritten(word) for word in words])
        return [{each.key_or_group.removeprefix("data."): each.value()} for each in overrides]

    return advised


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
