"""Several files, lined up by sample ID."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.file_support import GENES, study, write
from threshlasso import InputError, ThresholdedLasso
from threshlasso.io import read_dataset

S = study()
BY_SAMPLE = [list(row) for row in zip(*S.expression, strict=True)]


def read(tmp_path, data, sheet, **options):
    pheno = write(tmp_path / "sheet.csv", sheet)
    return read_dataset(write(tmp_path / "data.tsv", data, "\t"), "y", pheno=pheno, **options)


def assert_rows(dataset, rows):
    assert dataset.X.names[:12] == GENES
    assert dataset.ids == [S.ids[row] for row in rows]
    assert_array_equal(dataset.to_numpy()[:, :12], S.X[rows])
    assert_array_equal(dataset.y, S.y[rows])


def test_genes_in_rows(tmp_path):
    dataset = read(tmp_path, S.expression, S.sheet, covariates=["age", "sex"])
    assert_rows(dataset, range(60))
    assert_array_equal(dataset.to_numpy()[:, dataset.covariates], S.covariates)
    assert "data.tsv has samples in columns" in " ".join(dataset.account)


def test_annotation_columns_are_no_samples(tmp_path):
    header, *rows = S.expression
    data = [["chr", header[0], "length", *header[1:], "description"]]
    data += [["chr1", row[0], 900 + i, *row[1:], "a kinase, or not"] for i, row in enumerate(rows)]
    dataset = read(tmp_path, data, S.sheet)
    assert_rows(dataset, range(60))
    assert "Left out 1 found only in data.tsv: length." in dataset.account


def test_genes_with_numbers_for_names(tmp_path):
    header, *rows = S.expression
    data = [header, *([7150 + i // 2, *row[1:]] for i, row in enumerate(rows))]
    assert read(tmp_path, data, S.sheet).X.names[:3] == ["7150", "7150#2", "7151"]


@given(st.permutations(range(60)), st.permutations(range(60)), st.booleans())
def test_any_order_and_any_absent_samples(tmp_path_factory, ours, theirs, turned):
    ours, theirs = ours[:50], theirs[:45]
    data = [BY_SAMPLE[0], *(BY_SAMPLE[1 + row] for row in ours)]
    sheet = [S.sheet[0], *np.array(S.sheet[1:], dtype=object)[theirs]]
    folder = tmp_path_factory.getbasetemp()
    dataset = read(folder, zip(*data, strict=True) if turned else data, sheet)
    shared = [row for row in ours if row in theirs]
    assert_rows(dataset, shared)
    account = " ".join(dataset.account)
    assert f"Joined {len(shared)} samples" in account
    assert f"Left out {50 - len(shared)} found only in data.tsv" in account


def test_row_numbers_and_ranks_do_not_join_files_that_have_ids(tmp_path):
    def numbered(rows):
        return [["", *rows[0], "rank"], *([i + 1, *row, i] for i, row in enumerate(rows[1:]))]

    sheet = numbered([S.sheet[0], *S.sheet[:5:-1]])
    assert_rows(read(tmp_path, numbered(BY_SAMPLE), sheet), range(5, 60))


@pytest.mark.parametrize("data", [S.expression, BY_SAMPLE])
def test_ids_are_strings_and_no_overlap_shows_both_sides(tmp_path, data):
    sheet = [S.sheet[0], *([f"{int(row[0])}", *row[1:]] for row in S.sheet[1:])]
    with pytest.raises(InputError, match=r"'000', '001'.* sheet.csv has '0', '1'"):
        read(tmp_path, data, sheet)


def test_duplicates_are_refused_on_either_side(tmp_path):
    with pytest.raises(InputError, match=r"sheet\.csv repeats 60 sample IDs"):
        read(tmp_path, BY_SAMPLE, S.sheet + S.sheet[1:])
    with pytest.raises(InputError, match=r"data\.tsv repeats 1 sample ID: '004'"):
        read(tmp_path, [[*row, row[5]] for row in S.expression], S.sheet)


def test_an_orientation_that_ids_cannot_settle_must_be_stated(tmp_path):
    square = [["", "a", "b", "c"], ["a", 1, 2, 3], ["b", 4, 5, 6], ["c", 7, 8, 9]]
    sheet = [["id", "y"], ["a", 1], ["b", 2], ["c", 4]]
    with pytest.raises(InputError, match="--samples-in"):
        read(tmp_path, square, sheet)
    assert_array_equal(read(tmp_path, square, sheet, samples_in="rows").to_numpy()[0], [1, 2, 3])
    assert_array_equal(read(tmp_path, square, sheet, samples_in="columns").to_numpy()[0], [1, 4, 7])


def test_numbered_genes_are_not_taken_for_numbered_samples(tmp_path):
    data = [["gene_id", 1, 2, 3], *([gene, 0.5, 1.5, gene] for gene in range(1, 9))]
    with pytest.raises(InputError, match="--samples-in"):
        read(tmp_path, data, [["id", "y"], [1, 0.1], [2, 0.2], [3, 0.4], [4, 0.8]])


def test_the_id_column_can_be_named(tmp_path):
    mothers = ["mother_id", *np.roll(S.ids, 1)]
    sheet = [[mother, *row] for mother, row in zip(mothers, S.sheet, strict=True)]
    assert_rows(read(tmp_path, S.expression, sheet, id_column="sample"), range(60))


def test_two_id_columns_that_both_fit_are_refused(tmp_path):
    mothers = ["mother_id", *np.roll(S.ids, 1)]
    sheet = [[mother, *row] for mother, row in zip(mothers, S.sheet, strict=True)]
    with pytest.raises(InputError, match="--id"):
        read(tmp_path, S.expression, sheet)


def test_the_target_in_both_files_is_no_predictor(tmp_path):
    assert read(tmp_path, S.table, S.sheet).X.names == GENES


def test_a_stray_word_in_a_turned_table_is_located_in_the_file(tmp_path):
    data = S.expression
    data[4][9] = "fail"
    with pytest.raises(InputError, match="line 5, field 10: 'g3' holds 'fail'"):
        read(tmp_path, data, S.sheet)


def test_without_ids_rows_match_by_order_and_that_is_stated(tmp_path):
    data = [row[1:] for row in BY_SAMPLE]
    dataset = read(tmp_path, data, S.sheet)
    assert_rows(dataset, range(60))
    assert "by row order" in " ".join(dataset.account)
    with pytest.raises(InputError, match="share no sample IDs"):
        read(tmp_path, data[:-1], S.sheet)


def test_several_data_files_lie_side_by_side(tmp_path):
    first = write(tmp_path / "a.csv", [row[:7] for row in BY_SAMPLE])
    second = write(
        tmp_path / "b.csv", [[r[0], *r[:2:-1]] for r in [S.expression[0], *S.expression[7:]]]
    )
    pheno = write(tmp_path / "sheet.csv", S.sheet)
    assert_rows(read_dataset([first, second], "y", pheno=pheno), range(2, 60))
    with pytest.raises(InputError, match="Several files have predictors named 'g0'"):
        read_dataset([first, first], "y", pheno=pheno)


def test_npy_with_gaps_and_dropped_rows_fits_like_the_array(tmp_path):
    X, sheet = S.X.copy(), S.sheet
    X[5, 3], sheet[1][1] = np.nan, "NA"
    np.save(path := tmp_path / "X.npy", X)
    before = path.read_bytes()
    pheno = write(tmp_path / "sheet.csv", sheet)
    dataset = read_dataset(path, "y", pheno=pheno, covariates=["age", "sex"], exclude="x0")
    model = ThresholdedLasso(unpenalized=dataset.covariates).fit(dataset.X, dataset.y)

    X[5, 3] = np.nanmean(X[:, 3])
    plain = ThresholdedLasso(unpenalized=[11, 12]).fit(np.c_[X, S.covariates][1:, 1:], S.y[1:])
    assert_allclose(model.coef_, plain.coef_)
    assert path.read_bytes() == before


def test_a_missing_target_in_an_npy_is_not_imputed(tmp_path):
    np.save(tmp_path / "X.npy", S.X)
    np.save(tmp_path / "y.npy", np.r_[np.nan, S.y[1:]])
    assert_array_equal(read_dataset(tmp_path / "X.npy", "y", pheno=tmp_path / "y.npy").y, S.y[1:])


def test_npy_is_not_copied(tmp_path):
    X = np.random.default_rng(0).random((2000, 500))
    np.save(tmp_path / "X.npy", X)
    pheno = write(tmp_path / "y.csv", [["y"], ["NA"], *X[1:, :1].tolist()])
    read_dataset(tmp_path / "X.npy", "y", pheno=pheno)  # loads the kernels
    tracemalloc.start()
    dataset = read_dataset(tmp_path / "X.npy", "y", pheno=pheno)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert dataset.X.shape == (1999, 500)
    assert peak < X.nbytes / 4
