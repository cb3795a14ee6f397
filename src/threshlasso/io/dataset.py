"""The reader that every command uses: from files to a regression, with an account of each step."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from threshlasso._typing import Floats, Ints
from threshlasso.design.base import Design
from threshlasso.design.data import Data, as_data
from threshlasso.design.dense import DenseDesign
from threshlasso.errors import InputError
from threshlasso.io.assembled import AssembledDesign, Indicator, Origin, Window
from threshlasso.io.atomic import StrPath
from threshlasso.io.encode import encode, numbers_of, outcome_of
from threshlasso.io.files import Files, Paths, open_files
from threshlasso.io.join import Layout, Part
from threshlasso.io.sources import Matrix, Sheet
from threshlasso.io.wording import counted, listed

Names = str | Iterable[str]


@dataclass(frozen=True)
class Dataset:
    """The samples that can be used, with every variable as numbers."""

    X: AssembledDesign  # any estimator takes it; `X.names` names its columns
    y: Floats | None
    weights: Floats | None
    covariates: Ints  # their positions in X, for an estimator's `unpenalized`
    ids: list[str] | None  # of X's rows, where the files have any
    account: tuple[str, ...]  # what was read, joined, dropped and imputed, in sentences

    def data(self) -> Data:
        """The regression that the methods take."""
        return as_data(self.X, self.y, self.weights, self.covariates)

    def to_numpy(self) -> Floats:
        """A copy of X as an array."""
        return self.X.columns(np.arange(self.X.shape[1])).T


def read_dataset(
    paths: Paths,
    target: str | None = None,
    *,
    pheno: StrPath | None = None,
    covariates: Names = (),
    exclude: Names = (),
    weights: str | None = None,
    categorical: Names = (),
    id_column: str | None = None,
    samples_in: str = "auto",
) -> Dataset:
    """Read delimited text (also gzipped), xlsx, Parquet or .npy files, joined by sample ID.

    Parameters
    ----------
    paths : one or more files, whose columns are the predictors.
    target, weights : a column of any of the files.
    pheno : a sample sheet. Only the columns that are named here are taken from it.
    covariates : columns that are always in the model.
    exclude : columns that are no predictors.
    categorical : columns whose numbers stand for categories.
    id_column : the column of sample IDs, where it should not be worked out.
    samples_in : "rows" or "columns", likewise.

    `covariates`, `exclude` and `categorical` take names, or patterns such as "PC*". A sample whose
    target, weight or covariate is missing is dropped; a missing predictor becomes the mean.
    """
    covariates, exclude, categorical = map(_as_list, (covariates, exclude, categorical))
    roles = [name for name in (target, weights) if name is not None]
    layout = Layout({*roles, *covariates, *categorical}, id_column, samples_in, exclude)
    files = open_files(paths, pheno, layout)
    covariates = files.expand(covariates, "covariate")
    roles = [*roles, *covariates]
    if len(set(roles)) < len(roles):
        twice = Counter(roles).most_common(1)[0][0]
        raise InputError(f"{twice!r} can be only one of the target, the weights and a covariate.")
    categorical = files.expand(categorical, "categorical column")
    excluded = [name for name in files.expand(exclude, "column to exclude") if name not in roles]

    files.drop_incomplete(roles)
    row_weights = None if weights is None else _weights(files, weights)
    y, classes = (None, {}) if target is None else outcome_of(files.column(target), 0)
    if classes:
        sizes = " and ".join(f"{name} ({np.sum(y == code):,})" for name, code in classes.items())
        codes = " and ".join(f"{code:g}" for code in classes.values())
        files.account.append(
            f"{target} has two classes, {sizes}: a linear model is fitted to {codes}."
        )
    if excluded:
        files.account.append(f"Excluded {counted(len(excluded), 'column')}: {listed(excluded)}.")

    blocks = _Blocks(files.account)
    for part in files.parts[: len(files.parts) - (pheno is not None)]:
        blocks.add_predictors(part, {*roles, *excluded}, set(categorical))
    if not (first_covariate := len(blocks.names)):
        raise InputError("No column is left to be a predictor.")
    for name in covariates:
        blocks.add_sheet(files.column(name), set(categorical), covariate=True)
    origin = Origin(target, classes, blocks.indicators, files.array_width(), blocks.annotations)
    X = AssembledDesign(blocks.designs, blocks.names, origin)
    free = np.arange(first_covariate, X.shape[1])
    return Dataset(X, y, row_weights, free, files.ids, tuple(files.account))


class _Blocks:
    """X, as it is put together."""

    def __init__(self, account: list[str]) -> None:
        self.account = account
        self.designs: list[Design] = []
        self.names: list[str] = []
        self.indicators: dict[str, Indicator] = {}
        self.annotations: dict[int, dict[str, Any]] = {}

    def add_predictors(self, part: Part, taken: set[str], categorical: set[str]) -> None:
        source = part.source
        wanted = np.fromiter((name not in taken for name in source.names), bool)
        wanted[list(part.labels)] = False
        index = np.flatnonzero(wanted)
        if len(labels := [source.names[j] for j in sorted(part.labels)]) > 1:
            self.account.append(f"These identify samples, and are no predictors: {listed(labels)}.")
        if not isinstance(source, Matrix):
            self.add_sheet(source.take(part.rows, index), categorical)
        elif len(index):
            if not categorical.isdisjoint(names := [source.names[j] for j in index.tolist()]):
                raise InputError(f"In {source.file}, only a covariate can be categorical.")
            self.account += source.imputed
            self.annotations[len(self.names)] = {
                key: np.asarray(values)[index] for key, values in source.annotations.items()
            }
            whole = wanted.all() and np.array_equal(part.rows, np.arange(len(source)))
            self._add(source.design if whole else Window(source.design, part.rows, index), names)

    def add_sheet(self, sheet: Sheet, categorical: set[str], covariate: bool = False) -> None:
        encoded = encode(sheet, categorical, drop_first=covariate)
        if covariate and not encoded.names and len(set(sheet.text(0))) > 1:
            raise InputError(f"{sheet.names[0]!r} is no covariate: every value differs.")
        self.account += encoded.account
        self.indicators.update(encoded.indicators)
        if encoded.names:
            self._add(DenseDesign(encoded.array), encoded.names)

    def _add(self, design: Design, names: list[str]) -> None:
        if shared := sorted(set(names).intersection(self.names)):
            raise InputError(
                f"Several files have predictors named {listed([*map(repr, shared)])}. Files are "
                "joined side by side: rename those columns, or leave them out with --exclude."
            )
        self.designs.append(design)
        self.names += names


def _weights(files: Files, name: str) -> Floats:
    sheet = files.column(name)
    weights = numbers_of(sheet, 0)
    if weights.min() < 0:
        raise sheet.refusal(int(weights.argmin()), 0, "but a weight cannot be negative.")
    files.drop(weights == 0, "a weight of 0")
    return weights[weights > 0]


def _as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
