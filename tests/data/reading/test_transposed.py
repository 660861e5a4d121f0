import logging

import numpy as np
import pytest

from fsreg.data.configs import TableConfig
from fsreg.errors import FsregError, FsregWarning

pytestmark = pytest.mark.filterwarnings("error::fsreg.errors.FsregWarning")

GENES, COUNTS = ("TP53", "MYC", "EGFR"), [[5, 0, 7], [6, 1, 8], [9, 2, 4], [3, 3, 3]]
SAMPLES = ["a", "b", "c", "d"]
LABELS = "sample\tlabel\na\tx\nb\ty\nc\tx\nd\ty\n"


def table(first="gene", before=None, after=None, title="", samples=4, extra=""):
    """A row for each gene, with annotation columns before and after the samples."""
    counts = {name: COUNTS[i] for i, name in enumerate(SAMPLES[:samples])}
    columns = {first: GENES, **(before or {}), **counts, **(after or {})}
    rows = [columns, *zip(*columns.values(), strict=True)]
    return title + "".join("\t".join(map(str, row)) + "\n" for row in rows) + extra


@pytest.fixture
def config(write):
    def config(content, labels=LABELS, **options):
        paths = {"path": write(content, "counts.tsv"), "labels_path": write(labels, "labels.tsv")}
        return TableConfig(**{"features_in_rows": True, **paths, **options})

    return config


def assert_is_clean(data):
    assert (data.names, data.X.to_numpy().tolist()) == (GENES, COUNTS)
    assert (data.ids.tolist(), data.y.tolist()) == (SAMPLES, ["x", "y", "x", "y"])


LINEAGES = ["k__Bacteria; p__A", "k__Bacteria; p__B", "Unassigned"]
WRITTEN_BY = {
    "featureCounts": {
        "first": "Geneid",
        "title": '# Program:featureCounts v2.0.6; Command:"featureCounts" "-a" "genes.gtf"\n',
        "before": {
            "Chr": [17, 8, 7],
            "Start": [1, "5;9", 3],
            "End": [2, "6;10", 4],
            "Strand": "-+.",
            "Length": [2, 4, 2],
        },
    },
    "salmon": {"before": {"gene_name": ["p53", "", "ErbB"]}},
    "MetaPhlAn": {"first": "clade_name", "title": "#mpa_v30\n", "before": {"NCBI_tax_id": [2, "2|976", -1]}},
    "biom": {"first": "#OTU ID", "title": "# Constructed from biom file\n", "after": {"taxonomy": LINEAGES}},
    "GCT": {"first": "Name", "title": "#1.2\n3\t4\n", "before": {"Description": ["na"] * 3}},
    "cBioPortal": {"first": "Hugo_Symbol", "before": {"Entrez_Gene_Id": [7157, 4609, 1956]}},
    "hand": {"after": {"my remarks": ["check", "", "low in b"]}},
}


@pytest.mark.parametrize("tool", WRITTEN_BY)
def test_annotation_columns_are_left_out_with_a_note(config, predict_from, write, caplog, tool):
    options = WRITTEN_BY[tool]
    with caplog.at_level(logging.INFO, "fsreg"):
        assert_is_clean(config(table(**options)).build(0))
    assert all(repr(name) in caplog.text for name in options.get("before") or options["after"])
    for samples in (4, 1):
        X, later = predict_from(config(table()), write(table(**options, samples=samples), "new.txt"))
        assert (X.tolist(), later.ids.tolist()) == (COUNTS[:samples], SAMPLES[:samples])


def test_an_annotation_column_can_name_the_features(config, predict_from):
    named = config(table(**WRITTEN_BY["salmon"]), names="Gene_Name")
    assert named.build(0).names == ("p53", "MYC", "ErbB")
    assert predict_from(named, named.path)[0].tolist() == COUNTS


def test_row_numbers_before_the_names_are_skipped(config):
    numbered = "".join(f"{i}\t{line}\n" for i, line in zip(["", 0, 1, 2], table().splitlines(), strict=True))
    assert_is_clean(config(numbered).build(0))


def test_the_names_may_come_after_the_samples(config, predict_from):
    content = "".join("\t".join(line.split("\t")[::-1]) + "\n" for line in table().splitlines())
    with pytest.raises(FsregError, match=r"is the sample 'd'.*data\.names=COLUMN"):
        config(content).build(0)
    named = config(content, names="gene")
    assert named.build(0).X.to_numpy().tolist() == predict_from(named, named.path)[0].tolist() == COUNTS[::-1]


def test_numeric_ids_before_the_names_are_not_a_sample(config, predict_from):
    lines = zip(["number", 7157, 4609, 1956], table().splitlines(), strict=True)
    named = config("".join(f"{number}\t{line}\n" for number, line in lines), names="gene")
    assert_is_clean(named.build(0))
    assert predict_from(named, named.path)[1].ids.tolist() == SAMPLES


def test_a_last_row_of_totals_is_left_out_with_a_warning(config):
    with pytest.warns(FsregWarning, match="marked 'Total'"):
        assert_is_clean(config(table(extra="Total\t12\t15\t15\t9\n")).build(0))


def test_a_table_in_the_other_layout_gets_advice_that_works(config, write, advised, predict_from):
    by_sample = "id,TP53,MYC,EGFR\n" + "".join(
        f"{s},{a},{b},{c}\n" for s, (a, b, c) in zip(SAMPLES, COUNTS, strict=True)
    )
    for content, other, in_rows in ((table(), by_sample, True), (by_sample, table(), False)):
        with pytest.raises(FsregError, match="are in the header") as error:
            config(content, features_in_rows=not in_rows).build(0)
        right = config(content, **advised(error.value)[0])
        assert_is_clean(right.build(0))
        with pytest.raises(FsregError, match="lacks the training columns") as error:
            predict_from(right, write(other, "new.txt"))
        assert predict_from(right, write(other, "new.txt"), **advised(error.value)[0])[0].tolist() == COUNTS


def test_any_column_can_be_ignored_in_training_and_prediction(config, predict_from):
    ignoring = config(table(before={"score": [1, 2, 3], "Length": [4, 5, 6]}), ignore=["score", "Length"])
    assert_is_clean(ignoring.build(0))
    assert predict_from(ignoring, ignoring.path)[1].ids.tolist() == SAMPLES


def test_a_labelled_column_is_a_sample_whatever_its_name(config):
    data = config(table().replace("\td\n", "\tEnd\n"), LABELS.replace("\nd", "\nEnd")).build(0)
    assert data.ids.tolist() == ["a", "b", "c", "End"]


def test_each_advice_for_a_stray_word_works(config, advised):
    content = table(before={"score": [1, "low", 3]})
    with pytest.raises(FsregError, match=r"line 3, column 'score' \(MYC\): 'low' is not a number") as error:
        config(content).build(0)
    *others, not_a_sample = advised(error.value)
    assert_is_clean(config(content, **not_a_sample).build(0))
    for options, width in zip(others, (3, 3, 2), strict=True):
        with pytest.warns(FsregWarning, match="1 ids of"):
            assert config(content, **options).build(0).X.shape == (5, width)


def test_repeated_rows_are_named_by_line_and_merged_on_request(config, advised, predict_from):
    content = table(extra="TP53\t1\t\t3\t5\n")
    with pytest.raises(FsregError, match="more than one row for 'TP53': 'TP53' is on lines 2, 5") as error:
        config(content).build(0)
    for options, merged in zip(advised(error.value), ([6, 6, 12, 8], [3, 6, 6, 4]), strict=True):
        merging = config(content, **options)
        assert merging.build(0).X["TP53"].tolist() == merged
        assert predict_from(merging, merging.path)[0][:, 0].tolist() == merged
    assert config(content, ignore="TP53").build(0).names == GENES[1:]
    with pytest.raises(FsregError, match="line 5, column 'b'"):
        config(table(extra="TP53\t1\tx\t3\t5\n"), repeats="sum").build(0)


def test_rows_without_a_name_are_left_out_with_a_warning(config):
    with pytest.warns(FsregWarning, match="without a feature name.*line 5"):
        assert_is_clean(config(table(extra="\t1\t2\t3\t4\n")).build(0))


@pytest.mark.parametrize(
    "names", [["__no_feature", "__ambiguous"], ["N_unmapped"], ["no_feature", "ambiguous"]]
)
def test_counts_of_unassigned_reads_are_left_out_with_a_note(config, write, caplog, names):
    with caplog.at_level(logging.INFO, "fsreg"):
        assert_is_clean(config(table(extra="".join(f"{name}\t9\t9\t9\t9\n" for name in names))).build(0))
    assert names[-1] in caplog.text
    assert TableConfig(path=write(f"{names[0]},MYC,label\n9,1,x\n")).build(0).names == ("MYC",)


@pytest.mark.parametrize("name", ["label", "x", '"x"'])
@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
def test_labels_with_r_row_names_are_joined(config, name, separator):
    labels = LABELS.replace("sample\tlabel", name).replace("\t", separator)
    assert_is_clean(config(table(), labels).build(0))


def test_a_title_above_the_labels_is_not_their_header(config):
    assert_is_clean(config(table(), "Labels\n" + LABELS.replace("label", "status")).build(0))


def test_one_sample_with_r_row_names_is_predicted(config, predict_from, write):
    X, later = predict_from(config(table()), write('"a"\n"TP53"\t5\n"MYC"\t0\n"EGFR"\t7\n', "one.tsv"))
    assert (X.tolist(), later.ids.tolist()) == (COUNTS[:1], ["a"])


def geo(rows=None, end="!series_matrix_table_end\n"):
    lines = [
        '!Series_title\t"A 5" disc, made up"',
        *['!Series_summary\t"Text"'] * 70,
        "",
        '!Sample_title\t"one"\t"two"\t"three"\t"four"',
        '!Sample_characteristics_ch1\t"status: x"\t"status: y"\t"age: 30"\t"status: y"',
        '!Sample_characteristics_ch1\t"age: 50"\t""\t"status: x"\t"age: 41"',
        "!series_matrix_table_begin",
    ]
    return "\n".join(lines) + "\n" + (rows or table('"ID_REF"')) + end


def test_a_geo_characteristic_is_a_label_or_covariate_but_never_a_feature(config, write, predict_from):
    assert_is_clean(config(geo()).build(0))
    alone = TableConfig(path=write(geo(), "GSE1_series_matrix.txt.gz"), target="status")
    assert_is_clean(alone.build(0))
    X, later = predict_from(alone, alone.path)
    assert (X.tolist(), later.y.tolist()) == (COUNTS, ["x", "y", "x", "y"])
    data = TableConfig(path=alone.path, target="status", covariates="age").build(0)
    np.testing.assert_array_equal(data.X["age"], [50, np.nan, 30, 41])
    with pytest.raises(FsregError, match=r"Set data\.target to one of 'status', 'age', 'title'"):
        TableConfig(path=alone.path).build(0)


def test_a_geo_file_without_values_gives_the_labels_of_another_table(config):
    empty = geo("ID_REF\ta\tb\tc\td\n")
    with pytest.raises(FsregError, match=r"holds no values.*data\.labels_path to this file"):
        config(empty).build(0)
    assert_is_clean(config(table(), empty, target="status").build(0))
    by_title = table().replace("a\tb\tc\td", "one\ttwo\tthree\tfour")
    assert config(by_title, empty, target="status", id="title").build(0).y.tolist() == ["x", "y", "x", "y"]


def test_a_geo_file_that_is_cut_short_is_refused(config):
    with pytest.raises(FsregError, match="cut short"):
        config(geo(end="")).build(0)


def test_gct_1_3_says_which_rows_and_columns_are_annotations(write):
    header, rest = table("id", {"score": [1, 2, 3]}).split("\n", 1)
    content = f"#1.3\n3\t4\t1\t2\n{header}\nstatus\tna\tx\ty\tx\ty\ndose\tna\t1\t2\t1\t2\n{rest}"
    assert_is_clean(TableConfig(path=write(content, "a.gct"), target="status").build(0))
