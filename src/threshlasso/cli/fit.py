"""threshlasso fit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from threshlasso.cli import options
from threshlasso.cli.options import names
from threshlasso.io.wording import printable

if TYPE_CHECKING:
    from threshlasso.io.dataset import Dataset
    from threshlasso.selection.inference import Inference
    from threshlasso.selection.result import Fit

_OUTPUTS = ("selected.csv", "model.json", "report.html")


def fit(
    data: options.DataFiles,
    target: Annotated[str, typer.Option(metavar="NAME", help="The outcome's column.")],
    pheno: options.Pheno = None,
    covariates: options.Covariates = None,
    exclude: options.Exclude = None,
    weights: Annotated[
        str | None, typer.Option(metavar="NAME", help="A column of precision weights.")
    ] = None,
    categorical: options.Categorical = None,
    id_column: options.IdColumn = None,
    samples_in: options.SamplesIn = "auto",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write selected.csv, model.json and report.html here."),
    ] = None,
    inference: Annotated[
        bool | None,
        typer.Option(
            "--inference/--no-inference",
            help="Resample for p-values, intervals, selection frequencies and cross-validated R². "
            "On with --out.",
        ),
    ] = None,
    as_json: options.Json = False,
    method: Annotated[
        Literal["thresholded", "adaptive", "lasso-cp"] | None,
        typer.Option(help="Thresholded Lasso (the default), adaptive selection, or Lasso with Cp."),
    ] = None,
    alpha: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE", help="thresholded: the penalty; auto, published or a number."
        ),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE",
            help="thresholded: auto, cv, adaptive, published, signs, multistep or a number.",
        ),
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE", help="adaptive: adaptive, aic, cp, bic, ric, ebic or a number."
        ),
    ] = None,
    order: Annotated[
        Literal["lasso", "given"] | None,
        typer.Option(help="adaptive: nest the models in the Lasso's order, or in the file's."),
    ] = None,
    minimum: Annotated[
        Literal["global", "first"] | None, typer.Option(help="lasso-cp: which minimum of Cp.")
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="The noise level, if it is known.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the resampling.")] = 0,
    jobs: options.Jobs = None,
) -> None:
    """Find the few variables that matter for an outcome."""
    from threshlasso._threads import threads
    from threshlasso.cli.methods import Method
    from threshlasso.io.dataset import read_dataset
    from threshlasso.report.record import as_record
    from threshlasso.report.summary import summarize
    from threshlasso.selection.inference import infer

    chosen = Method(
        method,
        sigma,
        seed,
        alpha=alpha,
        threshold=threshold,
        criterion=criterion,
        order=order,
        minimum=minimum,
    )
    if out is not None:
        options.check_outputs([out / name for name in _OUTPUTS], [*data, pheno])
    with threads(jobs):
        dataset = read_dataset(
            data,
            target,
            pheno=pheno,
            covariates=names(covariates),
            exclude=names(exclude),
            weights=weights,
            categorical=names(categorical),
            id_column=id_column,
            samples_in=samples_in,
        )
        if not as_json:
            print(*map(printable, dataset.account), "", sep="\n", flush=True)
        regression = dataset.data()
        result, evidence = chosen.fit(regression), None
        if inference or (inference is None and out is not None):
            evidence = infer(regression, result, chosen.rule, random_state=seed)
        record = as_record(result, dataset.X.origin, evidence, dataset.account)
        if out is not None:
            _write(out, dataset, result, evidence, record)

    if as_json:
        options.print_json(record)
        return
    print(summarize(result, evidence))
    if out is not None:
        print(f"\nWrote {', '.join(_OUTPUTS)} in {printable(str(out))}.")
    elif evidence is None and result.selected:
        print("\nFor p-values and intervals add --inference, and for a full report --out DIR.")


def _write(
    out: Path, dataset: "Dataset", fit: "Fit", inference: "Inference | None", record: dict[str, Any]
) -> None:
    from threshlasso.io.atomic import write_files
    from threshlasso.io.model import column_means
    from threshlasso.report.page import html_report
    from threshlasso.report.record import model_of, selected_csv

    origin, means = dataset.X.origin, column_means(dataset.X, fit.terms()[0])
    contents = (
        selected_csv(fit, origin, inference),
        model_of(fit, means, origin, record).to_json(),
        html_report(fit, dataset.data(), inference, dataset.account),
    )
    write_files(out, dict(zip(_OUTPUTS, contents, strict=True)))
