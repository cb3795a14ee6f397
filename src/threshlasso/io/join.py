"""Which column holds the sample IDs, which way a table lies, and how the files line up."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from threshlasso import checks
from threshlasso._typing import Ints
from threshlasso.errors import InputError, suggestion
from threshlasso.io.encode import looks_numeric
from threshlasso.io.sources import Sheet, Source
from threshlasso.io.wording import counted, listed

_UNNAMED = "|Unnamed: 0|__index_level_0__"  # what R and pandas put above row names
_ID_NAME = re.compile(
    r"Unnamed: 0|__index_level_0__|(?i:#?[fie]?id|.*[ ._-]id|rownames?"
    r"|(sample|subject|patient|participant|individual)[ ._-]?(id|name|no|number)?)|.*[a-z]I[Dd]"
)
_LEADING_COLUMNS = 20  # a column with no telling name is taken for IDs only among these


class Ids(NamedTuple):
    """One reading of a file's sample IDs."""

    values: Sequence[str]
    column: int | None = None  # None: they come with the source, or are its header
    sure: bool = True  # unsure ones could as well be a measurement


@dataclass(frozen=True)
class Part:
    """One file, with its samples in rows."""

    source: Source
    rows: Ints  # its row for each joined sample
    labels: frozenset[int]  # the columns that identify samples, and so are no variables


@dataclass(frozen=True)
class Joined:
    """The samples that all the files have, in the first file's order."""

    parts: list[Part]
    ids: list[str] | None
    account: list[str]


@dataclass(frozen=True)
class Layout:
    """What the user has said about the files."""

    variables: Collection[str] = ()  # names that are known to be variables, not IDs
    id_column: str | None = None
    samples_in: str = "auto"

    def __post_init__(self) -> None:
        checks.one_of(self.samples_in, "samples_in", ("auto", "rows", "columns"))


def join(data: Sequence[Source], pheno: Source | None, layout: Layout) -> Joined:
    """Line files up by their IDs, as strings. The sample sheet `pheno` is the last part."""
    sources = [*data, *([] if pheno is None else [pheno])]
    if layout.id_column is not None and not any(layout.id_column in s.names for s in sources):
        hint = suggestion(layout.id_column, (name for s in sources for name in s.names))
        raise InputError(f"There is no ID column {layout.id_column!r}.{hint}")
    account = [line for source in sources for line in (_describe(source), *source.notes)]
    sources[: len(data)] = [_lay_out(source, layout, account) for source in data]
    lead = 0 if pheno is None else len(data)
    anchor = sources[lead]
    choices = _id_choices(anchor, layout)
    own = next((choice for choice in choices if choice.sure), None)
    rows, labels = [np.arange(len(anchor))] * len(sources), [_labels(choices)] * len(sources)
    ids = None if own is None else own.values

    for i, source in enumerate(sources):
        if i != lead:
            link = _link(source, anchor, choices, layout, account)
            sources[i], rows[i], labels[i] = link.source, link.rows, link.labels
            ids = link.ids or ids
            labels[lead] |= link.anchor_labels
    if len(sources) == 1 and own is not None:
        _refuse_repeats(own.values, anchor.file)
        account.append(f"Sample IDs are in {_where(anchor, own)}.")
    shared = np.flatnonzero(np.min(rows, axis=0) >= 0)
    if not len(shared):
        raise InputError("No sample is in all of the files.")
    shared = shared[np.argsort(rows[0][shared])]
    parts = [Part(*part) for part in zip(sources, [r[shared] for r in rows], labels, strict=True)]
    return Joined(parts, ids and [ids[row] for row in shared], account)


class _Link(NamedTuple):
    source: Source
    rows: Ints  # for each of the anchor's rows, or -1
    labels: frozenset[int]
    ids: Sequence[str] | None  # for each of the anchor's rows
    anchor_labels: frozenset[int] = frozenset()


def _link(
    source: Source, anchor: Source, anchors: list[Ids], layout: Layout, account: list[str]
) -> _Link:
    """Match a file to the one that leads the join."""
    choices = _id_choices(source, layout)
    shared, ours, theirs = _best_overlap(choices, anchors)
    header = Ids(source.names)
    can_turn = isinstance(source, Sheet) and source.ids is None and layout.samples_in == "auto"
    if can_turn and isinstance(source, Sheet):
        across, _, by_header = _best_overlap([header], anchors)
        if across and across == shared:
            raise InputError(
                f"The IDs of {anchor.file} match both the rows and the columns of {source.file}. "
                "Say where its samples are, with --samples-in rows or --samples-in columns."
            )
        if across > shared:
            source = _turn(source, layout, account, by_header.values)
            choices = _id_choices(source, layout)
            shared, ours, theirs = _best_overlap(choices, anchors)
    if not shared:
        if _has_ids(choices) and _has_ids(anchors):
            also = f", and columns such as {_examples(source.names[1:])}" if can_turn else ""
            raise InputError(
                f"No sample ID is in both files. {source.file} has IDs such as "
                f"{_examples(choices[0].values)}{also}. {anchor.file} has "
                f"{_examples(anchors[0].values)}."
            )
        return _link_by_position(source, choices, anchor, account)

    mine, others = set(ours.values), set(theirs.values) - {""}
    _refuse_repeats((value for value in ours.values if value in others), source.file)
    _refuse_repeats((value for value in theirs.values if value in mine), anchor.file)
    places = {value: row for row, value in enumerate(ours.values) if value}
    rows = np.array([places.get(value, -1) for value in theirs.values], dtype=np.intp)
    account.append(
        f"Joined {counted(shared, 'sample')} on {_where(source, ours)} of {source.file} "
        f"and {_where(anchor, theirs)} of {anchor.file}."
    )
    for file, values, known in (source.file, ours, others), (anchor.file, theirs, mine - {""}):
        if alone := [value or "(no ID)" for value in values.values if value not in known]:
            account.append(f"Left out {len(alone):,} found only in {file}: {listed(alone)}.")
    return _Link(source, rows, _labels(choices, ours), theirs.values, _labels(anchors, theirs))


def _link_by_position(
    source: Source, choices: list[Ids], anchor: Source, account: list[str]
) -> _Link:
    if len(source) != len(anchor):
        raise InputError(
            f"{source.file} has {counted(len(source), 'row')} and {anchor.file} has "
            f"{len(anchor):,}, and they share no sample IDs. Give both a column of IDs."
        )
    account.append(
        f"Matched {source.file} to {anchor.file} by row order: they do not both have IDs."
    )
    ids = next((choice.values for choice in choices if choice.sure), None)
    return _Link(source, np.arange(len(source)), _labels(choices), ids)


def _lay_out(source: Source, layout: Layout, account: list[str]) -> Source:
    """Turn a table that is said to have samples in columns, or whose rows name the variables."""
    if not isinstance(source, Sheet):
        if layout.samples_in == "columns":
            raise InputError(f"{source.file} must have its samples in rows.")
        return source
    turn, wanted = layout.samples_in == "columns", set(layout.variables)
    if layout.samples_in == "auto" and wanted and wanted.isdisjoint(source.names):
        turn = any(wanted.intersection(ids.values) for ids in _id_choices(source, layout))
    return _turn(source, layout, account) if turn else source


def _turn(sheet: Sheet, layout: Layout, account: list[str], samples: Sequence[str] = ()) -> Sheet:
    known, wanted = set(samples), set(layout.variables)
    options = [
        ids
        for ids in _id_choices(sheet, replace(layout, id_column=None))
        if ids.column is not None and sheet.names[ids.column] not in known - {""}
        if ids.sure or ids.column == 0 or wanted.intersection(ids.values)
    ]
    labels = max(options, key=lambda ids: len(wanted.intersection(ids.values)), default=None)
    turned = sheet.transposed(None if labels is None else labels.column)
    if not len(turned):
        raise InputError(f"{sheet.file} has no column of numbers that could be a sample.")
    named = "" if labels is None else f", and its variables are named in {_where(sheet, labels)}"
    account.append(f"{sheet.file} has samples in columns{named}.")
    return turned


def _id_choices(source: Source, layout: Layout) -> list[Ids]:
    """Every reading of the file's IDs that its contents allow, the likeliest first."""
    if source.ids is not None or not isinstance(source, Sheet):
        return [] if source.ids is None else [Ids(source.ids)]
    names = source.names
    if layout.id_column is not None and layout.id_column in names:
        column = names.index(layout.id_column)
        return [Ids(source.text(column), column)]

    named = {j for j, name in enumerate(names) if _ID_NAME.fullmatch(name) or not (j or name)}
    choices, counters = [], []
    for j in sorted({*range(min(len(names), _LEADING_COLUMNS)), *named}):
        numbers = source.numbers[~np.isnan(source.numbers[:, j]), j]
        wordy = source.words[:, j].sum() > len(numbers)
        if names[j] in layout.variables or not (
            wordy or j in named or _whole(numbers, len(source))
        ):
            continue
        values = source.text(j)
        distinct = len(set(values) - {""})
        padded = any(re.fullmatch(r"0\d+", value) for value in values[:100])
        varied = 2 * distinct > len(values) and (wordy or not j or (numbers % 1 == 0).all())
        if j in named or (not j and (wordy or padded)):
            sure = varied and (j in named or not looks_numeric(values))
        else:
            sure = wordy and distinct == len(values) > 2 and not looks_numeric(values)
        counts = len(numbers) == len(values) and numbers[0] < 2 and (np.diff(numbers) == 1).all()
        if counts and re.fullmatch(_UNNAMED, names[j]):
            counters.append(Ids(values, j))
        elif distinct > 2 or sure:
            choices.append(Ids(values, j, bool(sure)))
    choices.sort(
        key=lambda ids: (not ids.sure, -len(set(ids.values)), names[ids.column or 0] != "IID")
    )
    # Row numbers would match any other file's, so they are IDs only for want of better.
    if any(ids.sure for ids in choices):
        return choices + [ids._replace(values=()) for ids in counters]
    return counters + choices


def _whole(numbers: np.ndarray, count: int) -> bool:
    """Whether there are `count` whole numbers, all different."""
    return bool((numbers % 1 == 0).all()) and len(np.unique(numbers)) == count


def _best_overlap(ours: Sequence[Ids], theirs: Sequence[Ids]) -> tuple[int, Ids, Ids]:
    best = (0, Ids(()), Ids(()))
    others = [(ids, set(ids.values) - {""}) for ids in theirs]
    for mine in ours:
        values = set(mine.values)
        for other, known in others:
            shared = len(values & known)
            if not (mine.sure and other.sure):  # then a few in common are chance
                unique = len(values) == len(mine.values) or len(known) == len(other.values)
                shared *= unique and 2 * shared > min(len(values), len(known))
            if shared > best[0]:
                best = (shared, mine, other)
    return best


def _has_ids(choices: list[Ids]) -> bool:
    return any(i.sure or (not i.column and len(set(i.values)) == len(i.values)) for i in choices)


def _labels(choices: list[Ids], used: Ids | None = None) -> frozenset[int]:
    return frozenset(i.column for i in choices if (i.sure or i is used) and i.column is not None)


def _refuse_repeats(ids: Iterable[str], file: str) -> None:
    if repeated := [repr(value) for value, count in Counter(ids).items() if value and count > 1]:
        raise InputError(
            f"{file} repeats {counted(len(repeated), 'sample ID')}: {listed(repeated)}. "
            "Each sample must appear once. If these are no IDs, name the ID column with --id."
        )


def _describe(source: Source) -> str:
    size = f"{counted(len(source), 'row')}, {counted(len(source.names), 'column')}"
    return f"Read {source.file}: {size}."


def _where(source: Source, ids: Ids) -> str:
    if ids.column is None:
        return "the header" if isinstance(source, Sheet) else "the IDs"
    name = source.names[ids.column]
    return f"column {name!r}" if name else "the row names"


def _examples(values: Sequence[str]) -> str:
    return ", ".join(map(repr, islice(filter(None, values), 3)))
