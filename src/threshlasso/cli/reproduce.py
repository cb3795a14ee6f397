"""threshlasso reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from threshlasso import checks
from threshlasso.cli import options

_QUICK_REPEATS = 10
_FULL_REPEATS = 100


def reproduce(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STUDY]...",
            help="recovery, sample-size, oracle, gauss-dantzig, basis-pursuit or penalty-range.  "
            "[default: all]",
        ),
    ] = None,
    full: Annotated[
        bool,
        typer.Option("--full/--quick", help="Minutes, or seconds with a tenth of the runs."),
    ] = False,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Gets a figure and a CSV file for each study.")
    ] = Path("threshlasso-studies"),
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the simulation.")] = 0,
    jobs: options.Jobs = None,
) -> None:
    """Rerun the published simulation studies, as tables and figures."""
    from threshlasso._threads import threads
    from threshlasso.experiments.studies import STUDIES, Simulation
    from threshlasso.io.atomic import write_files
    from threshlasso.report.studies import study_csv, study_png, study_text

    for name in (chosen := dict.fromkeys(names or STUDIES)):
        checks.one_of(name, "STUDY", list(STUDIES))
    out.mkdir(parents=True, exist_ok=True)  # so that a bad path fails before the work
    for name in chosen:
        with threads(jobs):
            study = STUDIES[name](Simulation(_FULL_REPEATS if full else _QUICK_REPEATS, seed))
        write_files(out, {f"{name}.csv": study_csv(study), f"{name}.png": study_png(study)})
        print(study_text(study), end="\n\n", flush=True)
    options.tell([f"Figures and tables are in {out}"])
