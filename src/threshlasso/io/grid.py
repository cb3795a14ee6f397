"""Where the table is among a file's lines: its titles, header, rows and footnotes."""

import numpy as np
import polars as pl

from threshlasso._typing import Bools, Ints
from threshlasso.errors import InputError
from threshlasso.io.cells import Cells, parse_cells
from threshlasso.io.sources import Sheet

_HEADER_FULLNESS = 0.75


def find_table(file: str, text: pl.Series, starts: Ints, widths: Ints, unit: str) -> Sheet:
    """The table among lines of cells, of which line i is `text[starts[i]:][:widths[i]]`."""
    cells = parse_cells(text)
    filled = _count(~cells.blank, starts, widths)
    numeric = _count(~np.isnan(cells.numbers), starts, widths)
    lines = np.flatnonzero(filled)
    if len(lines) < 2:
        raise InputError(f"{file} has no table: it needs a header and at least one row.")
    remarks = text.gather(starts[lines]).str.contains(r"^(#[# ]|!)").fill_null(False).to_numpy()
    top = _header_place(np.where(remarks, 0, filled[lines]), numeric[lines])
    header, lines = int(lines[top]), lines[top + 1 :]
    notes = [*cells.notes, *([f"The header is in {unit} {header + 1}."] if top else [])]
    names = text.slice(starts[header], widths[header]).str.strip_chars().fill_null("").to_list()

    values = cells.numbers[starts[header] :][: widths[header]]
    if numeric[header] == len(names) and len(np.unique(values[values % 1 == 0])) < len(names):
        names, lines = [f"x{j}" for j in range(len(names))], np.append(header, lines)
        notes.append("There is no header, so the columns are named x0, x1, ...")
    if not len(lines):
        raise InputError(f"{file} has no rows below its header.")
    if np.median(widths[lines]) == len(names) + 1 and _fill_last_field(
        cells, starts, widths, lines
    ):
        names.insert(0, "")  # R writes no field above its row names
    while len(names) > 1 and not names[-1] and (filled[lines] < len(names)).all():
        if _fill_last_field(cells, starts, np.minimum(widths, len(names)), lines):
            break
        names.pop()
    width = len(names)

    lines = _without_footnotes(lines, filled, numeric, widths, width)
    ragged = (widths[lines] < width) | (filled[lines] > _count(~cells.blank, starts[lines], width))
    if ragged.any():
        line = lines[ragged.argmax()]
        raise InputError(
            f"{file}, {unit} {line + 1}: there are {widths[line]:,} fields, "
            f"but the header in {unit} {header + 1} has {width:,}."
        )
    return Sheet(
        file,
        names,
        _rows(cells.numbers, starts[lines], width),
        _rows(cells.words, starts[lines], width),
        starts[lines],
        np.arange(width),
        text.gather,
        lambda key: _place(key, starts, unit),
        notes=tuple(notes),
    )


def _count(flags: Bools, starts: Ints, widths: Ints | int) -> Ints:
    """How many flags are set in each line. The unset ones are the few, or else the table is odd."""
    unset = np.flatnonzero(~flags)
    return widths - (np.searchsorted(unset, starts + widths) - np.searchsorted(unset, starts))


def _header_place(filled: Ints, numeric: Ints) -> int:
    """The first line that is about as full as the fullest. Those above it are titles."""
    most = filled.max()
    place = int(np.argmax(filled >= max(1, min(most - 1, _HEADER_FULLNESS * most))))
    # Above a narrow table a title is nearly as full, but the line after it has only words.
    while filled[place] < most and not numeric[place + 1] and numeric[place + 1 :].any():
        place += 1
    return place


def _fill_last_field(cells: Cells, starts: Ints, widths: Ints, lines: Ints) -> bool:
    """Whether any of the lines has something in its last field."""
    return not cells.blank[starts[lines] + widths[lines] - 1].all()


def _without_footnotes(lines: Ints, filled: Ints, numeric: Ints, widths: Ints, width: int) -> Ints:
    """Drop closing lines that hold one piece of text and stop short of the table's width."""
    footnote = (filled[lines] == 1) & (numeric[lines] == 0) & (widths[lines] < width)
    return lines[: len(lines) - int(np.argmin(footnote[::-1]))]


def _rows(cells: np.ndarray, starts: Ints, width: int) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(cells, width)
    steps = np.unique(np.diff(starts))
    return windows[starts[0] : starts[-1] + 1 : steps[0]] if len(steps) == 1 else windows[starts]


def _place(key: int, starts: Ints, unit: str) -> str:
    line = int(np.searchsorted(starts, key, side="right"))
    return f"{unit} {line}, field {key - starts[line - 1] + 1}"
