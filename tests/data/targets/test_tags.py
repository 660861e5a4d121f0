import json

import numpy as np
import pandas as pd
import pytest

from fsreg import FsregError, FsregWarning
from fsreg.data.configs import TableConfig, TextConfig
from fsreg.tasks.labelled import labelled, task_of

TAGS = [["b", "a c"], ["b"], [], ["d", "b"]]
MATRIX = [[1, 1, 0], [0, 1, 0], [0, 0, 0], [0, 1, 1]]


def table(tmp_path, columns, **options):
    pd.DataFrame(columns).assign(x=range(4)).to_csv(tmp_path / "t.csv", index=False)
    return TableConfig(path=str(tmp_path / "t.csv"), label_type="tags", **options).build(0)


def json_lines(path, labels):
    path.write_text("\n".join(json.dumps({"text": "some words", "label": its}) for its in labels))
    return str(path)


@pytest.mark.parametrize("written", ["|".join, "; ".join, ",".join, str, json.dumps])
def test_tags_become_a_column_each(tmp_path, written):
    data = table(tmp_path, {"label": list(map(written, TAGS))})
    assert data.target_names == ("a c", "b", "d")
    assert data.y.tolist() == MATRIX


@pytest.mark.parametrize(("written", "none"), [("|".join, ""), (str, "[]")])
def test_rows_without_tags_can_be_declared_unlabelled(tmp_path, written, none):
    data = table(tmp_path, {"label": list(map(written, TAGS))}, no_label=none)
    assert np.isnan(data.y).all(axis=1).tolist() == [False, False, True, False]


def test_columns_of_flags_may_have_gaps_and_be_named_by_a_pattern(tmp_path):
    columns = {"is_a": ["yes", "No", "", "no"], "is_b": ["TRUE", "1", "0", "NA"]}
    np.testing.assert_array_equal(
        table(tmp_path, columns, target="is_*").y, [[1, 1], [0, 1], [np.nan, 0], [0, np.nan]]
    )
    with pytest.raises(FsregError, match="line 4, column 'is_b': '2' is not 0 or 1"):
        table(tmp_path, columns | {"is_b": [1, 0, 2, 0]}, target="is_*")


def test_a_tag_of_test_rows_alone_is_not_learned(tmp_path):
    columns = {"label": list(map("|".join, TAGS)), "part": ["train"] * 3 + ["test"]}
    with pytest.warns(FsregWarning, match="only in test rows.*'d'"):
        data = table(tmp_path, columns, split="part")
    assert data.y.tolist() == [row[:2] for row in MATRIX]


def test_lists_of_at_most_one_label_are_classes_and_unlabelled_rows(tmp_path):
    labels = [["music"], [], ["kitchen"], ["music"], ["kitchen"]]
    train, test = json_lines(tmp_path / "a.jsonl", labels), json_lines(tmp_path / "b.jsonl", [[], ["music"]])
    data = TextConfig(path=train, test_path=test).build(0)
    assert data.y.tolist() == ["music", None, "kitchen", "music", "kitchen", None, "music"]
    assert task_of(labelled(data)) == "classification"


def test_a_longer_list_makes_several_labels_and_later_files_get_the_same_columns(tmp_path):
    train, test = (
        json_lines(tmp_path / "a.jsonl", TAGS),
        json_lines(tmp_path / "b.jsonl", [["d", "new"], None]),
    )
    data = TextConfig(path=train, test_path=test).build(0)
    np.testing.assert_array_equal(data.y, [*MATRIX, [0, 0, 1], [np.nan] * 3])
    assert task_of(data) == "multilabel"
