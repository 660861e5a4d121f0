import pytest

from fsreg.atomic import atomic_path


def test_a_file_changes_only_when_the_block_ends_well(tmp_path):
    path = tmp_path / "result.json"
    with atomic_path(path) as draft:
        draft.write_text("old")
        assert not path.exists()

    def fail():
        with atomic_path(path) as draft:
            draft.write_text("half of the ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
