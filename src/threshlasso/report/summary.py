"""A fit in plain text."""

from collections.abc import Sequence

from threshlasso.selection.result import Column, Fit

_MOST_NAMES = 5


class Summary(str):
    """Text that a console or a notebook shows as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def summarize(fit: Fit) -> Summary:
    """The selected variables, then what a reader needs in order to judge them."""
    candidates = fit.p - len(fit.unpenalized)
    lines = [
        f"{fit.method}: {len(fit.selected)} of {candidates:,} variables, {fit.n:,} samples",
        "",
    ]
    rows = [(printable(v.name), f"{v.coef:.4g}", f"{v.strength:.1f}") for v in fit.selected]
    rows += [(printable(term.name), f"{term.coef:.4g}", "kept") for term in fit.unpenalized]
    rows = [
        ("variable", "coefficient", "strength"),
        *rows,
        ("intercept", f"{fit.intercept:.4g}", ""),
    ]
    width = max(len(name) for name, _, _ in rows)
    lines += [f"  {a:<{width}}  {b:>11}  {c:>8}".rstrip() for a, b, c in rows]
    lines += ["", f"Noise level (sigma): {fit.sigma:.4g}", *fit.notes]
    for variable in fit.selected:
        if variable.twins:
            lines.append(f"Exact twins of {printable(variable.name)}: {_names(variable.twins)}")
        if variable.stand_ins:
            lines.append(f"Stand-ins for {printable(variable.name)}: {_names(variable.stand_ins)}")
    if fit.skipped:
        lines.append(f"Skipped as constant: {_names(fit.skipped)}")
    if fit.near_misses:
        misses = ", ".join(f"{printable(m.name)} ({m.strength:.1f})" for m in fit.near_misses)
        lines.append(f"Nearest misses: {misses}")
    return Summary("\n".join(lines))


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _names(columns: Sequence[Column]) -> str:
    shown = ", ".join(printable(column.name) for column in columns[:_MOST_NAMES])
    more = len(columns) - _MOST_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown
