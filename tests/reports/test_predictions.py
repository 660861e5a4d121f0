import csv

import numpy as np

from fsreg import FSRegRegressor
from fsreg.data.dataset import Dataset
from fsreg.evaluation.stream import Scored
from fsreg.reports.predictions import write_predictions


def test_an_id_with_a_line_end_stays_one_cell(tmp_path):
    rows = Dataset(np.zeros((2, 1)), ids=np.array(["a\r=1+1", "\r\n=1"], dtype=object))
    model = FSRegRegressor("linear", "l2").fit(np.arange(9.0)[:, None], np.arange(9.0)).model_
    write_predictions(tmp_path / "p.csv", model, "id", [Scored(rows, rows.X, np.zeros((2, 1)))])
    with (tmp_path / "p.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["id", "a\n=1+1", "'\n=1"]
