"""threshlasso fit"""

from contextlib import nullcontext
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

_OUTPUTS = ("selected.csv", "model.json", "report.html", "score.txt")


def fit(
    data: options.DataFiles,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The outcome's column. Needed, except for PLINK files with one phenotype.",
        ),
    ] = None,
    pheno: options.Pheno = None,
    covariates: options.Covariates = None,
    exclude: options.Exclude = None,
    weights: Annotated[
        str | None, typer.Option(metavar="NAME", help="A column of precision weights.")
    ] = None,
    categorical: options.Categorical = None,
    id_column: options.IdColumn = None,
    samples_in: options.SamplesIn = "auto",
    covar: options.Covar = None,
    keep: Annotated[
        Path | None, typer.Option(metavar="FILE", help="PLINK: the samples to use, by FID and IID.")
    ] = None,
    extract: Annotated[
        Path | None, typer.Option(metavar="FILE", help="PLINK: the variants to use, by ID.")
    ] = None,
    maf: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=0.5,
            metavar="SHARE",
            help="PLINK: the least minor allele frequency.  [default: 0.01]",
        ),
    ] = None,
    geno: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="PLINK: the most missing calls of a variant.  [default: 0.1]",
        ),
    ] = None,
    pcs: Annotated[
        int, typer.Option(min=0, metavar="K", help="Adjust for ancestry by K principal components.")
    ] = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write selected.csv, model.json and report.html here, and score.txt for PLINK.",
        ),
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
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Such as 4GB.  [default: half of the machine's]"),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask cluster to read PLINK, Zarr or .npy files."),
    ] = None,
) -> None:
    """Find the few variables that matter for an outcome."""
    from threshlasso._threads import threads
    from threshlasso.cli.methods import Method
    from threshlasso.design.memory import memory_budget
    from threshlasso.io.arrays import connect
    from threshlasso.io.dataset import read_dataset
    from threshlasso.io.files import only_phenotype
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
        options.check_outputs(
            [out / name for name in _OUTPUTS], [*data, pheno, covar, keep, extract]
        )
    target = only_phenotype(data, pheno) if target is None else target
    with (
        memory_budget(memory),
        nullcontext() if scheduler is None else connect(scheduler) as client,
        threads(jobs),
    ):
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
            covar=covar,
            keep=keep,
            extract=extract,
            maf=maf,
            geno=geno,
            pcs=pcs,
            scheduler=client,
        )
        if not as_json:
            print(*map(printable, dataset.account), "", sep="\n", flush=True)
        regression = dataset.data()
        result, evidence = chosen.fit(regression), None
        if inference or (inference is None and out is not None):
            evidence = infer(regression, result, chosen.rule, random_state=seed)
        record = as_record(result, dataset.X.origin, evidence, dataset.account)
        written = [] if out is None else _write(out, dataset, result, evidence, record)

    if as_json:
        options.print_json(record)
        return
    print(summarize(result, evidence, dataset.X.origin))
    if out is not None:
        print(f"\nWrote {', '.join(written)} in {printable(str(out))}.")
    elif evidence is None and result.selected:
        print("\nFor p-values and intervals add --inference, and for a full report --out DIR.")


def _write(
    out: Path, dataset: "Dataset", fit: "Fit", inference: "Inference | None", record: dict[str, Any]
) -> list[str]:
    from threshlasso.io.atomic import write_files
    from threshlasso.io.model import column_means
    from threshlasso.report.page import html_report
    from threshlasso.report.record import model_of, selected_csv
    from threshlasso.report.score_file import score_text

    origin, means = dataset.X.origin, column_means(dataset.X, fit.terms()[0])
    model = model_of(fit, means, origin, record)
    contents = [
        selected_csv(fit, origin, inference),
        model.to_json(),
        html_report(fit, dataset.data(), inference, dataset.account),
        *([score_text(model)] if origin.variants() else []),
    ]
    write_files(out, files := dict(zip(_OUTPUTS, contents, strict=False)))
    stale = [out / name for name in _OUTPUTS if name not in files and (out / name).exists()]
    options.tell(
        f"{path} is from an earlier run, and does not belong to this one." for path in stale
    )
    return list(files)
