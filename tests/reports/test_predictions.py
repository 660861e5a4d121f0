import csv

import numpy as np

from fsreg.data.dataset import Dataset
from fsreg.reports.predictions import write_predictions
from fsreg.tasks.base import task_named


def test_an_id_with_a_line_end_stays_one_cell(tmp_path):
    rows = Dataset(np.zeros((2, 1)), ids=np.array(["a\r=1+1", "\r\n=1"], dtype=object))
    target = task_named("regression").fit(np.array([1.0, 2.0]))
    write_predictions(tmp_path / "p.csv", target, "id", [(rows, np.zeros((2, 1)))])
    with (tmp_path / "p.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["id", "a\n=1+1", "'\n=1"]
