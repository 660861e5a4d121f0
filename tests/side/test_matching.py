import logging

import numpy as np
import pytest

from fsreg.errors import FsregError, FsregWarning
from fsreg.side.configs import VectorsConfig

GENES = ["TP53", "EGFR", "KRAS"]
ENSEMBL = ["ENSG00000141510", "ENSG00000146648", "ENSG00000133703"]


@pytest.fixture
def source(write):
    """A file in which the i-th label has the number 10 (i + 1)."""

    def source(labels, **options):
        lines = "".join(f"{label},{10 * i}\n" for i, label in enumerate(labels, 1))
        return VectorsConfig(path=write("v.csv", "name,value\n" + lines), **options)

    return source


@pytest.mark.parametrize(
    ("names", "labels", "options"),
    [
        (["Tp53", "Egfr", "Kras"], GENES, ["fold_case"]),
        ([f"{name}.12" for name in ENSEMBL], ENSEMBL, ["drop_versions"]),
        (["7157", "1956", "3845"], ["7157.0", "1956.0", "3845.0"], ["drop_versions"]),
        (["HLA.A", "HLA.B", "NKX2.5"], ["HLA-A", "HLA-B", "NKX2-5"], ["fold_punctuation"]),
        (["hla.a", "hla.b", "hla.c"], ["HLA-A", "HLA-B", "HLA-C"], ["fold_punctuation", "fold_case"]),
    ],
)
def test_the_message_names_the_options_that_fix_it(names, labels, options, source, describe):
    with pytest.raises(
        FsregError, match="add " + " ".join(f"side.{o}=true" for o in options) + r"\.$"
    ) as error:
        describe(source(labels), names)
    assert repr(names[0]) in str(error.value)
    assert repr(labels[0]) in str(error.value)
    info = describe(source(labels, **dict.fromkeys(options, True)), names)
    assert info.vectors.ravel().tolist() == [10, 20, 30]


def test_different_kinds_of_name(source, describe):
    with pytest.raises(FsregError, match=r"Ensembl gene ids, the side-information symbols.*side\.mapping"):
        describe(source(GENES), ENSEMBL)


@pytest.mark.parametrize("dates", [["2-Sep", "1-Mar"], ["2024-09-02 00:00:00"], ["01/03/2024"], ["1.3.24"]])
def test_symbols_turned_into_dates(dates, source, describe):
    with pytest.warns(FsregWarning, match="spreadsheet"):
        describe(source([*GENES, "SEPT2", "MARCH1"]), [*GENES, *dates])


def test_a_third_is_low_for_genes_and_usual_for_words(source, describe):
    words = [a + b for a in "bcdfgh" for b in ("at", "ut", "og")]
    assert describe(source(words[6:]), words[:9]).known.sum() == 3
    genes = [word.upper() for word in words]
    with pytest.warns(FsregWarning, match=r"only side-information for 3 of 9 features \(33%\). Unmatched"):
        describe(source(genes[6:]), genes[:9])
    assert describe(source(genes[6:9]), genes[:9]).known.sum() == 3


def test_coverage_is_logged_once(source, caplog):
    caplog.set_level(logging.INFO, "fsreg")
    built = source(GENES).build(None)
    for names in (GENES, GENES[:2], [*GENES, "MYC"]):
        built.describe(tuple(names), None)
    assert [record.getMessage().split(": ")[-1] for record in caplog.records] == [
        "side-information for 3 of 3 features (100%)."
    ]


def test_names_are_literal_but_for_outer_spaces_and_the_encoding_of_accents(source, describe):
    info = describe(source(["7", "007", "1000", "1e3", "nan", "é"]), ["007", " 1e3 ", "nan", "e\u0301", "7"])
    assert info.vectors.ravel().tolist() == [20, 40, 50, 60, 10]


def test_an_exact_match_beats_a_folded_one(source, describe):
    info = describe(source(["Apple", "apple", "Pear", "PEAR"], fold_case=True), ["apple", "pear"])
    assert info.vectors.ravel().tolist() == [20, 35]


def test_duplicate_features(source, describe):
    with pytest.raises(FsregError, match="more than one feature named 'TP53'"):
        describe(source(GENES), [*GENES, "TP53"])


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("p1,TP53\np2,TP53\np3,EGFR\np3,KRAS\n", {}),
        ("symbol\tprobe\nKRAS\tp3\nEGFR\tp3\nTP53\tp2\nTP53\tp1\n", {}),
        (",probe,symbol\n0,p1,TP53\n1,p2,TP53\n2,p3,EGFR\n3,p3,KRAS\n4,p9,\n", {}),
        ('"probe" "symbol"\n"1" "p1" "TP53"\n"2" "p2" "TP53"\n"3" "p3" "EGFR"\n"4" "p3" "KRAS"\n', {}),
        (",symbol\np1,TP53\np2,TP53\np3,EGFR\np3,KRAS\n", {}),
        ("probe,size,Symbol\np1,5,TP53\np2,6,TP53\np3,7,EGFR\np3,8,KRAS\n", {"mapping_to": "symbol"}),
    ],
)
def test_mapping(table, options, source, describe, write):
    info = describe(source(GENES, mapping=write("map.txt", table), **options), ["p3", "p1", "p2", "EGFR"])
    np.testing.assert_array_equal(info.vectors.ravel(), [25, 10, 10, 20])


@pytest.mark.parametrize(
    ("table", "message"),
    [("a,b\nc,d\n", "No column"), ("p1\np2\n", "two columns"), ("p1,p2\nx,p3\ny,p1\n", "mapping_from")],
)
def test_unusable_mapping(table, message, source, describe, write):
    with pytest.raises(FsregError, match=message):
        describe(source(GENES, mapping=write("map.csv", table)), ["p1", "p2", "p3"])
