import numpy as np
import pytest

from fsreg import FsregError
from fsreg.data.configs import TableConfig


@pytest.fixture
def read(tmp_path):
    def read(events, times=("5", "0", "2.5"), name="status", **options):
        rows = [f"{time},{event},{i}" for i, (time, event) in enumerate(zip(times, events, strict=True))]
        (tmp_path / "t.csv").write_text("\n".join([f"months,{name},x", *rows]))
        return TableConfig(path=str(tmp_path / "t.csv"), time="months", event=name, **options).build(0)

    return read


@pytest.mark.parametrize(
    ("event", "censored"),
    [
        ("1", "0"),
        ("1.0", "0.0"),
        ("TRUE", "FALSE"),
        ("yes", "No"),
        ("Dead", " alive"),
        ("1:DECEASED", "0:LIVING"),
        ("2:DECEASED", "1:LIVING"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
    ],
)
def test_events_are_read_as_users_write_them(read, event, censored):
    data = read([event, censored, "NA"])
    np.testing.assert_array_equal(data.y["event"], [1, 0, np.nan])
    assert data.y["time"].tolist() == [5, 0, 2.5]
    assert data.names == ("x",)


@pytest.mark.parametrize(
    ("events", "name", "advice", "positive"),
    [
        (["2", "1", "2"], "status", "data.positive=2", "2"),
        (["0", "1", "0"], "censorship", "data.positive=0", "0"),
        (["False", "True", "False"], "is_alive", "data.positive=False", "False"),
        (["1", "2", "3"], "cause", "data.positive", ["1", "3"]),
        (["cancer", "Alive", "other"], "cause", "data.positive", ["cancer", "Other"]),
    ],
)
def test_an_ambiguous_coding_is_refused_with_advice_that_works(read, events, name, advice, positive):
    with pytest.raises(FsregError, match=rf"t\.csv, line \d, column '{name}'.*{advice}"):
        read(events, name=name)
    assert read(events, name=name, positive=positive).y["event"].tolist() == [1, 0, 1]


def test_words_need_no_advice_in_a_column_named_for_censoring(read):
    assert read(["dead", "censored", "dead"], name="censor").y["event"].tolist() == [1, 0, 1]


def test_a_missing_value_is_never_taken_for_censoring(read):
    events = ["2", "1", "[Not Available]"]
    with pytest.raises(FsregError, match=r"data\.no_label=\[Not Available\]"):
        read(events, positive=2)
    np.testing.assert_array_equal(
        read(events, positive=2, no_label=["Not Available"]).y["event"], [1, 0, np.nan]
    )


@pytest.mark.parametrize(
    ("time", "fault"), [("-3", "-3 is negative"), ("2020-01-05", "not a time"), ("inf", "not a")]
)
def test_a_bad_time_names_its_line(read, time, fault):
    with pytest.raises(FsregError, match=f"line 3, column 'months'.*{fault}"):
        read(["1", "0", "1"], ["4", time, "2"])
