import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from threshlasso.io.atomic import replacing, write_file, write_files
from threshlasso.io.spreadsheet import csv_text


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    write_file(tmp_path / "a", "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old"}


def test_no_file_of_a_set_is_replaced_unless_all_are_written(tmp_path):
    write_files(tmp_path, {"a": "old", "b": "old"})
    with pytest.raises(UnicodeEncodeError):
        write_files(tmp_path, {"a": "new", "b": "\ud800"})
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_other_files_links_and_permissions_are_kept(tmp_path):
    write_files(tmp_path, {"notes": "mine", "a": "old"})
    (tmp_path / "a").chmod(0o600)
    (tmp_path / "link").symlink_to("a")
    write_files(tmp_path, {"link": "new"})
    assert contents(tmp_path) == {"notes": "mine", "a": "new", "link": "new"}
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_formulas_are_text_and_numbers_are_numbers():
    text = csv_text(["=1+1", "b"], [["@x", -0.1], ["-", math.nan]])
    assert text == "'=1+1,b\n'@x,-0.1\n'-,\n"


@given(st.text('=+-@\t\r\n ,"a'), st.floats(allow_nan=False))
def test_no_cell_starts_a_formula_or_splits(name, number):
    _, (cell, value) = csv.reader(io.StringIO(csv_text(["a", "b"], [[name, number]]), newline=""))
    assert not cell.strip().startswith(tuple("=+-@"))
    assert float(value) == number
