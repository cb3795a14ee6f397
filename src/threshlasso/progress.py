"""A progress bar for long work: shown on a terminal, silent in a pipe."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE_SECONDS = 0.5
_one_bar = threading.Lock()


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps.

    Quick work draws nothing, and of nested or concurrent bars only the first is drawn.
    """
    if not (sys.stderr and sys.stderr.isatty() and _one_bar.acquire(blocking=False)):
        yield lambda: None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(description, total=total)
    started = time.monotonic()

    def advance() -> None:
        bar.advance(task)
        if not bar.live.is_started and time.monotonic() - started > _PATIENCE_SECONDS:
            cleanup.enter_context(bar)

    with ExitStack() as cleanup:
        cleanup.callback(_one_bar.release)
        yield advance
