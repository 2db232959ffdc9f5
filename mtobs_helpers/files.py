"""Find the book's own files, decode the user's, and write files without harming any."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from uuid import uuid4

if TYPE_CHECKING:
    import pandas as pd

_PACKAGE = Path(__file__).parent
#: Holds _config.yml, book/, data/ and notebooks/: inside an installed package, or a checkout.
SOURCES = _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parent

#: An output folder's list of what mtobs wrote there: a name and a SHA-256 hash to a line.
RECORD = ".mtobs-written"
_NAMES_SHOWN = 5
#: How a text starts that a spreadsheet takes for a formula.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


def decode_text(data: bytes, encoding: str = "") -> str:
    """Decode a user's text as its byte-order mark or `encoding` says, or as UTF-8 or Windows-1252.

    Latin-1 comes last because it takes any bytes, so that the library never has to guess.
    """
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    from bs4 import UnicodeDammit  # slow to import

    if not data:  # it would warn of undecodable characters
        return ""
    decoded = UnicodeDammit(data, user_encodings=[encoding or "utf-8", "windows-1252", "latin-1"])
    if encoding and len(decoded.tried_encodings) > 1:
        raise ValueError(f"is not {encoding} text; give another --encoding, such as cp1250")
    return decoded.unicode_markup or ""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch file, which replaces `path` if the block succeeds and vanishes if not."""
    scratch = path.with_name(f".{uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def make_writable_folder(path: Path) -> None:
    """Create a folder if need be. If files cannot be written in it, raise and leave none behind."""
    missing = [folder for folder in (path, *path.parents) if not os.path.lexists(folder)]
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()
        raise _cannot_write(path, error) from None


def files_in(folder: Path) -> list[str]:
    """List the files below a folder (if any) by relative POSIX path and without hidden ones."""
    files = [path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()]
    visible = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    return sorted(path.as_posix() for path in visible)


def as_csv(table: "pd.DataFrame") -> bytes:
    """Return a table as UTF-8 CSV, without its index and with formulas escaped."""
    escaped = table.rename(columns=_escape_formula)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype not in (float, int, bool):  # a table of scores has millions of numbers
            escaped.isetitem(position, column.map(_escape_formula))
    return escaped.to_csv(index=False).encode()


@dataclass(frozen=True)
class OutputFolder:
    """A folder in which mtobs replaces only files that it wrote and that nobody has changed.

    Make one with `claim`, before the work starts. A hidden file in the folder records the contents
    of what has been written.
    """

    path: Path

    @classmethod
    def claim(cls, path: str | Path, names: Iterable[str]) -> Self:
        """Create a folder, and check that the named files can be written safely.

        A name that ends in a slash stands for a subfolder and all the files in it that are not
        hidden. If the check fails, nothing is left behind.
        """
        folder = cls(Path(path))
        try:
            files = [file for name in names for file in folder._expand(name)]
            folder._refuse_foreign(files)
            for parent in {(folder.path / file).parent for file in files}:
                if parent.is_dir():
                    make_writable_folder(parent)
            if (folder.path / RECORD).exists():
                (folder.path / RECORD).open("ab").close()
        except OSError as error:
            raise _cannot_write(folder.path, error) from None
        make_writable_folder(folder.path)
        return folder

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a scratch file, which takes the name and is recorded if the block succeeds."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as scratch:
            yield scratch
            self._refuse_foreign([name])
            # Recorded first and only ever appended, so that neither an interruption nor a second
            # command in the same folder can leave a file of ours unrecorded.
            entry = _entry(name, scratch)
            if entry not in self._recorded:
                with (self.path / RECORD).open("ab") as record:
                    record.write(entry + b"\n")
                self._recorded.add(entry)

    def replace_all(self, contents: Mapping[str, bytes], earlier: Iterable[str]) -> None:
        """Write a set of files in place of an earlier set, so that the two are never mixed.

        The new files are written under hidden names. Only then are the `earlier` names deleted, in
        order, and the new files take theirs, the first of them last. An interruption leaves files
        of one set or of the other.
        """
        with ExitStack() as pending:
            for name, content in contents.items():
                pending.enter_context(self.writing(name)).write_bytes(content)
            self._refuse_foreign(list(contents))
            for name in earlier:
                self.discard(name)

    def write_csv(self, name: str, table: "pd.DataFrame") -> None:
        """Write a table as `as_csv` gives it."""
        with self.writing(name) as scratch:
            scratch.write_bytes(as_csv(table))

    def copy(self, name: str, source: Path) -> None:
        """Copy a file into the folder."""
        with self.writing(name) as scratch:
            shutil.copyfile(source, scratch)

    def discard(self, name: str) -> None:
        """Delete an outdated file, if it exists and is just as mtobs wrote it."""
        if self._is_ours(name, self._entries()):
            (self.path / name).unlink()

    def _expand(self, name: str) -> list[str]:
        """List the files that could be in the way of a name."""
        if name.endswith("/"):
            if (self.path / name).is_file():
                return [name.removesuffix("/")]
            return [name + file for file in files_in(self.path / name)]
        files_in_the_way = [
            path for path in Path(name).parents[:-1] if (self.path / path).is_file()
        ]
        return [name, *(path.as_posix() for path in files_in_the_way)]

    def _entries(self) -> set[bytes]:
        """Return the lines of the folder's record."""
        record = self.path / RECORD
        return set(record.read_bytes().splitlines()) if record.is_file() else set()

    @cached_property
    def _recorded(self) -> set[bytes]:
        """The lines that the record is known to have, so that it is not read for every file."""
        return self._entries()

    def _is_ours(self, name: str, entries: set[bytes]) -> bool:
        """Say whether a file is an ordinary one, with contents that the record lists for it."""
        path = self.path / name
        return path.is_file() and not path.is_symlink() and _entry(name, path) in entries

    def _refuse_foreign(self, names: list[str]) -> None:
        """Raise if any of the files exists and is not just as mtobs wrote it."""
        present = [name for name in dict.fromkeys(names) if os.path.lexists(self.path / name)]
        entries = self._entries() if present else set()
        foreign = [name for name in present if not self._is_ours(name, entries)]
        if (self.path / RECORD).is_symlink():
            foreign.append(RECORD)
        if foreign:
            listed = ", ".join(foreign[:_NAMES_SHOWN])
            if len(foreign) > _NAMES_SHOWN:
                listed += f" and {len(foreign) - _NAMES_SHOWN} more"
            raise ValueError(
                f"{self.path} holds {listed}, which mtobs has no record of writing as it now "
                "stands and will not replace; move what is in the way, or choose another folder"
            )


def _entry(name: str, contents: Path) -> bytes:
    """Return the record's line for a file of this name with these contents."""
    with contents.open("rb") as file:
        return json.dumps([name, hashlib.file_digest(file, "sha256").hexdigest()]).encode()


def _cannot_write(folder: Path, error: OSError) -> ValueError:
    """Return the error for a folder in which files cannot be written."""
    reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
    return ValueError(f"cannot write in {folder} ({reason}); choose another folder")


def _escape_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run, but not a negative number."""
    if not isinstance(value, str) or not _FORMULA.match(value):
        return value
    return value if re.fullmatch(r"-\d+(\.\d+)?", value) else f"'{value}"
