"""Recognise a user's function again in a later run, and carry it to other processes."""

import dis
import hashlib
import io
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from uuid import uuid4

import cloudpickle

_MEMBERS = (FunctionType, staticmethod, classmethod, property, cached_property)


@cache
def _is_installed(file: str) -> bool:
    """Any folder of packages counts: a cluster may give each package one of its own."""
    path = Path(file).resolve()
    in_packages = bool({"site-packages", "dist-packages"} & set(path.parts))
    return in_packages or path.is_relative_to(Path(sysconfig.get_path("stdlib")).resolve())


def _is_library(name: str) -> bool:
    """Say whether a module is Python's, an installed package's or ours, and not the user's."""
    module = sys.modules.get(name)
    if name == "__main__" or not isinstance(module, ModuleType):
        return False
    file = vars(module).get("__file__") or ""
    return name.split(".")[0] == "mtobs_helpers" or not file.endswith(".py") or _is_installed(file)


def _global_names(code: CodeType) -> Iterator[str]:
    """Yield the global names that some code uses, with those of its inner functions."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


class _CodePickler(pickle.Pickler):
    """Pickles the user's code by what it says, whichever file or notebook cell it stands in."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self._seen: dict[int, int] = {}

    def persistent_id(self, value: object) -> object:
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, set | frozenset):  # their order changes from process to process
            return sorted(value, key=repr)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, ModuleType):
            return value.__name__ if _is_library(value.__name__) else self._contents(value)
        if isinstance(value, FunctionType | type):
            named = _is_library(value.__module__) and "<" not in value.__qualname__
            return f"{value.__module__}.{value.__qualname__}" if named else self._contents(value)
        if callable(value) or isinstance(value, classmethod):  # cached or compiled, for example
            wrapped = getattr(value, "__wrapped__", None)
            return None if wrapped is None else [wrapped]
        return None

    def _contents(self, value: FunctionType | type | ModuleType) -> object:
        """Return what decides the behaviour of a user's function, class or module."""
        if id(value) in self._seen:
            return self._seen[id(value)]
        self._seen[id(value)] = len(self._seen)
        if isinstance(value, FunctionType):
            used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used
        members = {
            name: member
            for name, member in vars(value).items()
            if isinstance(member, _MEMBERS) or not name.startswith(("__", "_abc_"))
        }
        return members, value.__bases__ if isinstance(value, type) else ()


def fingerprint(function: object) -> str:
    """Hash a function's code, with the values and functions that it refers to.

    Comments, file names and line numbers do not count. Nor do the insides of installed packages,
    or files that the function reads. A function that cannot be pickled gets a random hash.
    """
    description = io.BytesIO()
    with suppress(Exception):  # an object may refuse to be pickled in any way it likes
        _CodePickler(description).dump(function)
        return hashlib.sha256(description.getbuffer()).hexdigest()
    return uuid4().hex


class PickledFunction:
    """A function packed for another process, which unpacks it at the first call.

    The user's own modules travel with it, as they now stand in memory. A worker that imported them
    for itself might not find them, or might find another version.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [
            module
            for name, module in list(sys.modules.items())
            if isinstance(module, ModuleType)
            and not _is_library(name)
            and module.__name__ == name
            and name not in registered
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            self._packed = cloudpickle.dumps(function)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    @cached_property
    def _function(self) -> Callable[..., object]:
        """The user's function, unpickled."""
        return pickle.loads(self._packed)

    def __call__(self, argument: object) -> object:
        return self._function(argument)
