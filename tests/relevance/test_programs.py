"""The result files of common programs, laid out as those programs write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fsreg.errors import FsregWarning

GENES = ["ESR1", "MYC"]
LIMMA = """"","logFC","AveExpr","t","P.Value","adj.P.Val","B"
"MYC",-1.5,7.2,-4.1,2e-04,4e-04,1.3
"ESR1",0.4,5.1,1.2,0.24,0.24,-5.2
"""
LIMMA_WITH_SYMBOLS = """Symbol\tlogFC\tAveExpr\tt\tP.Value\tadj.P.Val\tB
2\tMYC\t-1.5\t7.2\t-4.1\t2e-04\t4e-04\t1.3
1\tESR1\t0.4\t5.1\t1.2\t0.24\t0.24\t-5.2
"""
DESEQ2 = """"baseMean" "log2FoldChange" "lfcSE" "stat" "pvalue" "padj"
"ESR1" 51.2 0.4 0.33 1.2 0.24 NA
"MYC" 900.5 -1.5 0.37 -4.1 2e-04 4e-04
"TP53" 0 NA NA NA NA NA
"""
EDGER = ",logFC,logCPM,F,PValue,FDR\nMYC,-1.5,7.2,16.8,0.05,0.1\nESR1,0.4,5.1,1.4,0.3173,0.3173\n"
PLINK1 = """ CHR     SNP         BP   A1       TEST    NMISS         OR         STAT            P\x20
   1     rs1        100    A        ADD       78          2        1.149       0.2505
   1     rs1        100    A        AGE       78       0.44       -9.084       0.0001
   1     rs2        200    C        ADD       80        0.5      -0.2277       0.8199
   1     rs2        200    C        AGE       80       0.44       -9.084       0.0001
   2     rs3        300    T        ADD        0         NA           NA           NA
   2     rs3        300    T        AGE        0         NA           NA           NA
"""
PLINK1_ASSOC = """ CHR     SNP         BP   A1      F_A      F_U   A2        CHISQ            P           OR
   1     rs1        100    A   0.5139   0.4286    G        1.133       0.2505            2
   1     rs2        200    C   0.4868      0.5    G      0.02764       0.8199          0.5
"""
PLINK2 = """#CHROM POS ID REF ALT PROVISIONAL_REF? A1 OMITTED A1_FREQ FIRTH? TEST OBS_CT OR LOG(OR)_SE Z_STAT P ERRCODE
1 100 rs1 G A Y A G 0.4 N ADD 78 2 0.33 1.149 0.2505 .
1 100 rs1 G A Y A G 0.4 N AGE 78 0.44 0.75 -9.08 0.0001 .
1 200 rs2 C G Y C G 0.3 Y ADD 80 0.5 0.32 -0.2277 0.8199 .
2 300 rs3 A T Y T A 0 N ADD 0 NA NA NA NA CONST_OMITTED_ALLELE
""".replace(" ", "\t")


def by_kind(found, kind):
    return [name for name, column in found.items() if column.kind == kind]


@pytest.mark.parametrize(
    ("content", "program", "effects", "scores"),
    [
        (LIMMA, "limma", ["logFC", "t"], ["AveExpr", "P.Value"]),
        (LIMMA_WITH_SYMBOLS, "limma", ["logFC", "t"], ["AveExpr", "P.Value"]),
        (
            LIMMA.lower().replace("myc", "MYC").replace("esr", "ESR").replace("p.v", "p_v"),
            "limma",
            ["logfc", "t"],
            ["aveexpr", "p_value"],
        ),
        (DESEQ2, "DESeq2", ["log2FoldChange", "stat"], ["baseMean", "pvalue"]),
        (EDGER, "edgeR", ["logFC", "z from PValue"], ["logCPM", "PValue"]),
        # A likelihood-ratio test's statistic has no sign.
        (
            DESEQ2.replace("-4.1", "17"),
            "DESeq2",
            ["log2FoldChange", "z from pvalue"],
            ["baseMean", "stat", "pvalue"],
        ),
    ],
)
def test_tests_of_differential_expression(content, program, effects, scores, columns, caplog):
    found = columns(content, GENES)
    assert (by_kind(found, "effect"), by_kind(found, "score"), by_kind(found, "class")) == (
        effects,
        scores,
        [],
    )
    assert_allclose(found[effects[0]].values, [0.4, -1.5])
    assert f"read as results of {program}" in caplog.text
    assert f"signed effects: '{effects[0]}', '{effects[1]}'" in caplog.text


def test_a_z_is_made_from_the_p_value_and_the_sign(columns):
    assert_allclose(columns(EDGER, GENES)["z from PValue"].values, [1, -1.96], atol=1e-3)


def test_the_options_override_what_is_recognised(columns):
    assert by_kind(columns(LIMMA, GENES, columns=["t", "B"]), "effect") == ["t"]
    assert list(columns(LIMMA, GENES, effects=["t"])) == ["AveExpr", "t", "P.Value"]


@pytest.mark.parametrize("content", [PLINK1, PLINK1_ASSOC, PLINK2])
@pytest.mark.parametrize(
    ("names", "signs"),
    [
        (["rs1", "rs2", "rs3"], [1, 1]),
        (["rs1_A", "rs2_G", "rs3_T"], [1, -1]),
        (["rs1_G(/A)", "rs2_C(/G)", "x"], [-1, 1]),
    ],
)
def test_plinks_odds_ratios_become_logarithms_for_the_counted_allele(content, names, signs, columns):
    found = columns(content, names)
    assert_allclose(found["log OR"].values, [*(np.log([2, 0.5]) * signs), np.nan])
    assert_allclose(found["P"].values, [0.2505, 0.8199, np.nan])
    assert (by_kind(found, "score"), by_kind(found, "class"), len(found)) == (["P"], [], 3)


def test_an_allele_of_the_other_strand_gets_no_effect(columns):
    with pytest.warns(FsregWarning, match="1 features count an allele that their variant does not have"):
        found = columns(PLINK2, ["rs1_T", "rs2_C"])
    assert_allclose(found["log OR"].values, [np.nan, np.log(0.5)])


def test_an_id_that_ends_in_an_allele_is_matched_whole(columns):
    found = columns(PLINK2.replace("rs1", "1_100_A_G"), ["1_100_A_G", "rs2"])
    assert_allclose(found["log OR"].values, np.log([2, 0.5]))


def test_a_variant_far_down_a_long_file_is_found(columns):
    header, *rows = PLINK1_ASSOC.splitlines(keepends=True)
    others = "".join(rows[0].replace("rs1", f"v{i}") for i in range(3000))
    assert_allclose(columns(header + others + "".join(rows), ["rs1", "rs2"])["P"].values, [0.2505, 0.8199])
