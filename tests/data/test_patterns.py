import pytest

from fsreg.data.patterns import block_columns, require_blocks, select, stems
from fsreg.errors import FsregError

COLUMNS = ["age", "HLA*01", "HLA-A_rna", "MYC_rna", "MYC_mi_rna", "MYC_CNV"]


def test_an_exact_name_is_never_taken_as_a_pattern():
    assert select(["HLA*01", "AGE", "M?C_rna"], [*COLUMNS, "HLA-B01"], "data.ignore", "f") == [
        "HLA*01",
        "age",
        "MYC_rna",
    ]


def test_a_column_belongs_to_the_first_pattern_that_it_fits():
    patterns = ["*_mi_rna", "*_rna"]
    assert block_columns(patterns, COLUMNS) == {"mi_rna": ["MYC_mi_rna"], "rna": ["HLA-A_rna", "MYC_rna"]}
    assert stems(patterns, COLUMNS) == {"MYC_mi_rna": "MYC", "HLA-A_rna": "HLA-A", "MYC_rna": "MYC"}


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        (["*_cnv"], "It has 'MYC_CNV', but letter case counts"),
        (["_rna"], r"Write '\*_rna'"),
        (["*_protein"], "Its columns are 'age'"),
        (["*_rna", "*_mi_rna"], "Put it first"),
        (["*_rna", "rna_*"], "both be called 'rna'"),
        (["a.csv", "b.csv"], r"write 'data.block_paths=\[a.csv,b.csv\]'"),
    ],
)
def test_a_pattern_that_makes_no_block_is_refused_with_its_fix(patterns, message):
    with pytest.raises(FsregError, match=message):
        require_blocks(patterns, COLUMNS, "f.csv")
