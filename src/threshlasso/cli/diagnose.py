"""threshlasso diagnose"""

from typing import Annotated

import typer

from threshlasso.cli import options


def diagnose(
    data: options.DataFiles,
    target: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The response, which gives the noise level and a model."),
    ] = None,
    sparsity: Annotated[
        int | None,
        typer.Option(
            "--sparsity",
            "-s",
            metavar="N",
            help="How many variables matter.  [default: as many as are selected, or 5]",
        ),
    ] = None,
    sigma: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="The noise level, if it is known.")
    ] = None,
    pheno: options.Pheno = None,
    covariates: options.Covariates = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    id_column: options.IdColumn = None,
    samples_in: options.SamplesIn = "auto",
    as_json: options.Json = False,
    jobs: options.Jobs = None,
) -> None:
    """Say what these variables and samples can and cannot tell apart."""
    from threshlasso import theory
    from threshlasso.io import read_dataset
    from threshlasso.report.diagnosis import diagnosis_record, summarize_diagnosis

    dataset = read_dataset(
        data,
        target,
        pheno=pheno,
        covariates=options.names(covariates),
        exclude=options.names(exclude),
        categorical=options.names(categorical),
        id_column=id_column,
        samples_in=samples_in,
    )
    options.tell(dataset.account)
    found = theory.diagnose(
        dataset.X,
        dataset.y,
        sparsity=sparsity,
        sigma=sigma,
        unpenalized=dataset.covariates,
        n_jobs=jobs,
    )
    if as_json:
        options.print_json(diagnosis_record(found))
    else:
        print(summarize_diagnosis(found))
