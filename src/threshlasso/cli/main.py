"""The entry point. Commands import the heavy libraries only when they run."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from threshlasso.errors import InputError

app = typer.Typer(
    help="Of thousands or millions of variables, which few matter?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _name in ("demo", "fit", "predict", "graph", "diagnose", "plan", "reproduce"):
    if find_spec(f"threshlasso.cli.{_name}"):
        app.command()(getattr(import_module(f"threshlasso.cli.{_name}"), _name))


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"threshlasso: {error}")
