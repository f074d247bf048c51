"""Tells whether a script has kept anything from its objects.

If a script ends each share of the objects as it began it, several instances give the same result as one would.
"""

import builtins
import opcode
import re
import sys
from types import CodeType, FunctionType, GenericAlias, ModuleType, NoneType, UnionType
from typing import Any

from _kx_project import Project

# The functions of these modules keep nothing that a result could depend on.
PURE = "base64 builtins collections copy fnmatch functools hashlib ipaddress itertools json kx math re string typing urllib urllib.parse".split()
# These lead to state that no variable of the script holds.
BEYOND_VIEW = {"__builtins__", "__import__", "eval", "exec", "id"}
UNCHANGING = {str, bytes, int, float, bool, NoneType, range, re.Pattern, GenericAlias, UnionType}
IMPORT_MACHINERY = {"__builtins__", "__loader__", "__spec__"}


class MayKeepState(Exception):
    """The script has changed something, or has something that cannot be looked into, such as a generator."""


class State:
    """All that a script's variables lead to, at one moment."""

    def __init__(self, project: Project, roots: list[Any]) -> None:
        self.project, self.roots = project, roots
        self.pure = [sys.modules[name] for name in PURE if name in sys.modules]
        self.library = {id(value) for module in self.pure for value in vars(module).values() if callable(value)}
        self.library -= {id(vars(builtins).get(name)) for name in BEYOND_VIEW}
        self.facts = self.gather()

    def check(self) -> None:
        facts = self.gather()
        if len(facts) != len(self.facts) or any(a is not b and not (type(a) is type(b) is int and a == b) for a, b in zip(facts, self.facts)):
            raise MayKeepState

    def gather(self) -> list[Any]:
        facts: list[Any] = []
        seen, pending = set(), list(self.roots)
        while pending:
            facts.append(value := pending.pop())
            if type(value) in UNCHANGING or id(value) in seen or id(value) in self.library:
                continue
            seen.add(id(value))
            if any(value is module for module in self.pure):
                facts += vars(value).values()
            else:
                facts.append(len(parts := self.parts_of(value)))
                pending += parts
        return facts

    def parts_of(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in (list, tuple, set, frozenset):
            return list(value)
        if kind is dict:
            return [*value, *value.values()]
        if kind is ModuleType and getattr(value.__spec__, "loader", None) is self.project:
            return variables(vars(value))
        if kind is FunctionType and value.__code__.co_filename in self.project.files and stays_in_view(value.__code__):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [value.__defaults__, value.__kwdefaults__, vars(value), *cells, *variables(value.__globals__)]
        if kind.__module__ == "__future__":
            return []
        raise MayKeepState


def variables(namespace: dict[str, Any]) -> list[Any]:
    return [part for entry in namespace.items() if entry[0] not in IMPORT_MACHINERY for part in entry]


def stays_in_view(code: CodeType) -> bool:
    imports = opcode.opmap["IMPORT_NAME"] in code.co_code[::2]
    inner = (constant for constant in code.co_consts if type(constant) is CodeType)
    return not imports and BEYOND_VIEW.isdisjoint(code.co_names) and all(map(stays_in_view, inner))
