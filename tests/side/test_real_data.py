import os
from pathlib import Path

import pytest

from fsreg.data.reading.tables import open_table
from fsreg.side.configs import AttributesConfig, AxisConfig, GraphConfig, SetsConfig

pytestmark = pytest.mark.skipif("FSREG_DATA" not in os.environ, reason="FSREG_DATA is not set")


@pytest.mark.parametrize(
    ("task", "config", "file", "known", "size"),
    [
        ("tcga_breast_er", GraphConfig, "edges.csv", 1009, 2959),
        ("p53", SetsConfig, "pathways.gmt", 4301, 308),
        ("cirrhosis", AttributesConfig, "taxonomy.csv", 542, None),
        ("tecator", AxisConfig, "features.csv", 100, 99),
    ],
)
def test_coverage_and_size(task, config, file, known, size, describe):
    folder = Path(os.environ["FSREG_DATA"]) / "wide"
    header = open_table(folder / f"{task}.csv.gz").header
    names = [name for name in header if name not in ("label", "fat", "water", "protein")]
    info = describe(config(path=str(folder / f"{task}.{file}.gz")), names)
    assert info.known.sum() == known
    assert size in (None, len(info.set_names) or info.graph.nnz // 2)
