"""The API reference: book/manual/api.md lists names by task, and their docstrings fill it in.

A list is a fenced block, headed by the module from which its names are imported::

    ```{api} mtobs_helpers.threeclass
    Criteria exact_operating_point
    ```
"""

import inspect
import re
from functools import cached_property
from importlib import import_module
from types import FunctionType

from ..files import SOURCES

_LIST = re.compile(r"^```\{api\} (?P<module>\S+)\n(?P<names>[^`]*)```$", re.MULTILINE)
_CODE = (FunctionType, classmethod, staticmethod, property, cached_property)


def public_members(cls: type) -> list[str]:
    """List a class's public methods and properties, apart from those of other libraries."""
    names = []
    for parent in cls.__mro__:
        if not parent.__module__.startswith("mtobs_helpers"):
            continue
        for name, member in vars(parent).items():
            if isinstance(member, _CODE) and not name.startswith("_") and name not in names:
                names.append(name)
    return names


def api_reference() -> str:
    """Return the page, with each list turned into an index of its names and then their entries."""
    page = (SOURCES / "book/manual/api.md").read_text(encoding="utf-8")
    return _LIST.sub(lambda match: _section(match["module"], match["names"].split()), page)


def _section(module: str, names: list[str]) -> str:
    """Return an index of some names with their summaries, followed by their entries."""
    index = []
    entries = [f".. currentmodule:: {module}"]
    for name in names:
        value = getattr(import_module(module), name)
        if callable(value):
            summary = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())
            index.append(f"- {{py:obj}}`~{module}.{name}`: {summary}")
        entries.append(_directive(name, value))
    return "\n".join([*index, "", "```{eval-rst}", "\n\n".join(entries), "```"])


def _directive(name: str, value: object) -> str:
    """Return the Sphinx directive that documents a constant, function or class."""
    if not callable(value):
        return f".. py:data:: {name}\n   :value: {value!r}"
    if not isinstance(value, type):
        return f".. autofunction:: {name}"
    if issubclass(value, Exception):
        return f".. autoexception:: {name}"
    # pydantic's signature would spell out every default of every section.
    title = f"{name}()" if hasattr(value, "model_fields") else name
    members = ", ".join(public_members(value))
    return (
        f".. autoclass:: {title}\n   :members: {members}" if members else f".. autoclass:: {title}"
    )
