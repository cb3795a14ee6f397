"""Writing that leaves earlier output whole when a run fails or is interrupted."""

import errno
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` if the block ends without error."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: StrPath, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, all or nothing."""
    write_files(Path(), {os.fspath(path): content})


def write_files(folder: StrPath, contents: Mapping[str, str | bytes]) -> None:
    """Write a set of files. None is replaced until all are written, and no other is touched."""
    with ExitStack() as drafts:
        for name, content in contents.items():
            draft = drafts.enter_context(replacing(Path(folder, name)))
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
