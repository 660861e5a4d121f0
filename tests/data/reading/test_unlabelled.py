import numpy as np
import pytest

from fsreg.data.configs import LibsvmConfig, TableConfig
from fsreg.errors import FsregError
from fsreg.tasks.labelled import labelled

ROWS = "a,b,site,label\n1,2,x,yes\n3,4,y,no\n5,6,x,yes\n7,8,y,no\n9,10,x,\n"


def test_a_table_takes_empty_labels_and_a_file_in_any_order_without_copies(write):
    more = write("site;label;b;a;note\ny;anything;12;11;c\nx;;2;1;a copy\ny;;14;13;a test row\n", "more.csv")
    test = write("a,b,site,label\n13,14,y,no\n15,16,x,\n", "test.csv")
    data = labelled(TableConfig(path=write(ROWS, "rows.csv"), test_path=test, unlabelled=more).build(0))
    assert data.unlabelled.to_numpy().tolist() == [[11, 12, "y"], [9, 10, "x"]]


def test_a_file_of_other_columns_or_no_rows_is_refused(write):
    for content, message in (("c,d\n1,2\n", "lacks the training columns"), ("a,b,site\n", "has no rows")):
        with pytest.raises(FsregError, match=message):
            TableConfig(path=write(ROWS, "rows.csv"), unlabelled=write(content, "more.csv")).build(0)


@pytest.mark.parametrize("last", [2, 30])
def test_libsvm(write, last):
    config = LibsvmConfig(
        path=write(f"1 1:1\n-1 {last}:2\n", "rows.txt"), unlabelled=write("0 1:5\n", "more.txt")
    )
    data = config.build(0)
    assert type(data.unlabelled) is type(data.X)
    np.testing.assert_array_equal(data.unlabelled @ np.eye(last), [[5] + [0] * (last - 1)])
