"""The notebooks and the parameters that they declare."""

import ast
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import yaml
from pydantic import ConfigDict, TypeAdapter

from ..files import SOURCES

if TYPE_CHECKING:
    from nbformat import NotebookNode

#: What a parameter can hold.
Value: TypeAlias = int | float | bool | str | list[int] | list[float] | list[str]
_TYPES: dict[str, type] = {
    "int": int,
    "float": float,
    "bool": bool,
    "str": str,
    "list[int]": list[int],
    "list[float]": list[float],
    "list[str]": list[str],
}
#: The key under which a cell's output holds the chapter's main results.
HEADLINES = "mtobs_headlines"


class ParameterError(ValueError):
    """A chapter refuses the value of one of its parameters."""


def _parse_list(value: object) -> object:
    """Turn text such as "[1, 2]" into a list of texts, and leave anything else as it is."""
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        try:
            return yaml.load(value, yaml.BaseLoader)
        except yaml.YAMLError:
            pass
    return value


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell: ``name: type = default  # meaning``."""

    name: str
    type: str
    default: Value
    meaning: str

    def alternatives(self, text: str) -> list[Value]:
        """Read one value from a command line, or a list of values to be run in turn.

        For a list parameter, several values are a list of lists.
        """
        values = _parse_list(text)
        if not isinstance(values, list) or not values:
            return [self.convert(text)]
        if self.type.startswith("list") and not all(isinstance(each, list) for each in values):
            return [self.convert(text)]
        return [self.convert(each) for each in values]

    def convert(self, value: object) -> Value:
        """Check a value, which may be text from a command line, and give it the declared type."""
        if self.type == "str" and not isinstance(value, list | dict):
            return str(value)
        finite = ConfigDict(allow_inf_nan=False)
        adapter: TypeAdapter[Value] = TypeAdapter(_TYPES[self.type], config=finite)
        try:
            if isinstance(value, bool) and self.type != "bool":
                raise ValueError
            converted = adapter.validate_python(_parse_list(value))
        except ValueError:
            raise ValueError(
                f"parameter {self.name} must be of type {self.type}, such as {self.default!r}, "
                f"not {value!r}"
            ) from None
        if converted == [] or (isinstance(converted, int) and converted < 0):
            raise ValueError(f"parameter {self.name} cannot be {converted}")
        return converted


def declared_parameters(source: str) -> dict[str, Parameter]:
    """Return the parameters that a cell's code declares, or none if it has other statements."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return {}
    lines = source.splitlines()
    parameters = {}
    for node in statements:
        if not (isinstance(node, ast.AnnAssign) and node.value):
            return {}
        name, kind = ast.unparse(node.target), ast.unparse(node.annotation)
        if kind not in _TYPES:
            raise ValueError(f"parameter {name} has the type {kind}; use one of {list(_TYPES)}")
        meaning = lines[node.lineno - 1].partition("  # ")[2]
        parameters[name] = Parameter(name, kind, ast.literal_eval(node.value), meaning)
    return parameters


def find_parameter(parameters: dict[str, Parameter], name: str) -> Parameter:
    """Look a parameter up, or say what was probably meant."""
    if name not in parameters:
        close = get_close_matches(name, parameters, n=1)
        hint = f" (did you mean {close[0]}?)" if close else ""
        raise ValueError(f"there is no parameter {name}{hint}; there are {', '.join(parameters)}")
    return parameters[name]


def tagged(cell: "NotebookNode", *tags: str) -> bool:
    """Say whether a cell has any of the tags."""
    return bool(set(tags) & set(cell.metadata.get("tags", ())))


@dataclass(frozen=True)
class Chapter:
    """One notebook's file."""

    path: Path

    @property
    def name(self) -> str:
        """The file's name without its ending."""
        return self.path.stem

    def read(self) -> "NotebookNode":
        """Read a fresh copy of the notebook."""
        import nbformat  # slow to import, and a running chapter has no use for it

        return nbformat.read(self.path, as_version=4)

    @property
    def title(self) -> str:
        """The first heading."""
        return self.read().cells[0].source.splitlines()[0].lstrip("# ")

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The parameters, by name."""
        sources = [cell.source for cell in self.read().cells if tagged(cell, "parameters")]
        return declared_parameters("\n".join(sources))


def all_chapters() -> list[Chapter]:
    """List the book's notebooks, in order."""
    return [Chapter(path) for path in sorted((SOURCES / "notebooks").glob("*.ipynb"))]


def find_chapter(name: str) -> Chapter:
    """Find a chapter by its number or name, such as "1", "roc" or "01-roc", or by its path."""
    if name.endswith(".ipynb") and Path(name).is_file():
        return Chapter(Path(name).resolve())
    for chapter in all_chapters():
        number, _, words = chapter.name.partition("-")
        spellings = {chapter.name, number, number.lstrip("0"), words or number}
        if name.removesuffix(".ipynb") in spellings:
            return chapter
    names = ", ".join(chapter.name for chapter in all_chapters())
    raise ValueError(f"there is no chapter {name!r}; give the number or name of one of {names}")
