"""Loads a script and speaks both guest protocols. main.c calls prepare when the interpreter is built."""

import gc
import importlib.util
import inspect
import io
import itertools
import json
import os
import posix
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import kx
from _kx_project import Project
from _kx_state import State

# The exit status with which a script that defines transform_all asks for all objects at once.
WANTS_ALL = 3
# The one with which an instance that has only a share of the objects asks for one instance to have them all.
KEEPS_STATE = 4
# After this many objects an instance looks for state once, to give up early.
FIRST_LOOK = 16
MAX_PLACES = 4
# Modules that scripts often want. None may read the clock or random bytes when it is imported.
PRELOADED = "base64 collections copy dataclasses datetime fnmatch functools hashlib ipaddress itertools math re string typing urllib.parse"


class ContractError(Exception):
    """A mistake in what a script defines or returns."""


def refuse(value: object) -> Any:
    raise ContractError(f"a {type(value).__name__} cannot be written as JSON")


def refuse_random_bytes(size: int) -> bytes:
    raise ContractError(
        "the sandbox's random bytes are the same for everyone, so secrets, uuid4 and os.urandom cannot be used: "
        "call kx.random(name) for a value that kx remembers"
    )


def report_unawaited(unraisable: Any) -> None:
    """A coroutine that nothing awaits has not done its work, and Python would only warn."""
    if isinstance(unraisable.exc_value, RuntimeWarning):
        kx.error(str(unraisable.exc_value))
    else:
        sys.__unraisablehook__(unraisable)


scan = json.JSONDecoder().scan_once  # type: ignore[attr-defined]
# This is what json.dumps would build anew for every call. It finds a cycle by the record of the values that it is inside.
inside: dict[int, Any] = {}
encode_chunks = json.encoder.c_make_encoder(inside, refuse, json.encoder.encode_basestring, None, ":", ",", False, False, False)  # type: ignore[attr-defined]


def encode(value: Any) -> str:
    try:
        return "".join(encode_chunks(value, 0))
    except BaseException as failure:
        inside.clear()
        if isinstance(failure, RecursionError) or str(failure).startswith("Circular reference"):
            raise ContractError("a value contains itself, or nests too deeply") from None
        raise


class Script:
    def __init__(self, program: dict[str, Any]) -> None:
        self.program = program
        self.project = Project(program["files"], program["paths"])

    def load(self) -> None:
        self.project.install()
        # Under a name of its own, the script's 'if __name__ == "__main__"' does not run.
        module = importlib.util.module_from_spec(self.project.spec("__transform__", self.program["main"], None))
        sys.modules[module.__name__] = module
        self.project.exec_module(module)
        names = [self.program["function"]] if "function" in self.program else ["transform", "transform_all"]
        defined = [name for name in names if hasattr(module, name)]
        if len(defined) > 1:
            raise ContractError("define transform or transform_all, not both")
        if not defined:
            raise ContractError(f"define a function named {' or '.join(names)}")
        self.function, self.takes_all = getattr(module, defined[0]), defined[0] == "transform_all"
        if not callable(self.function):
            raise ContractError(f"{defined[0]} must be a function")
        try:
            inspect.signature(self.function).bind(None, None)
            self.arguments: tuple[Any, ...] = (self.program["config"],)
        except TypeError:
            self.arguments = ()

    def call(self, subject: Any) -> list[Any]:
        """Returns the objects that stand for the subject."""
        returned = self.function(subject, *self.arguments)
        if returned is None:
            returned = subject
        objects = list(returned) if isinstance(returned, (list, tuple)) else [returned]
        for value in objects:
            if not isinstance(value, dict):
                raise ContractError(
                    f"returned a {type(value).__name__} where an object belongs: return nothing, or a list of dicts ([] drops)"
                )
        return objects

    def describe(self, failure: BaseException) -> str:
        """Leads with the script's line, and names the nearest few calls that led there."""
        places, entry = [], failure.__traceback__
        while entry:
            if (file := entry.tb_frame.f_code.co_filename) in self.project.files:
                places.append(f"{file}:{entry.tb_lineno}")
            entry = entry.tb_next
        text = explain(failure)
        if isinstance(failure, SyntaxError) and failure.filename in self.project.files:
            places.append(f"{failure.filename}:{failure.lineno}")
            text = f"{type(failure).__name__}: {failure.msg}"
        first, *callers = places[::-1][:MAX_PLACES] or [self.program["main"]]
        return f"{first}: {text}" + (f" (called from {', '.join(callers)})" if callers else "")

    def crash(self, failure: BaseException) -> None:
        kx.error(self.describe(failure).encode(errors="backslashreplace").decode())


def explain(failure: BaseException) -> str:
    if isinstance(failure, ContractError):
        return str(failure)
    if isinstance(failure, ModuleNotFoundError) and failure.name:
        if failure.name.partition(".")[0] in sys.stdlib_module_names:
            return f"cannot import {failure.name}: the sandbox lacks that part of the standard library, as it has no files, network or processes"
        return f"cannot import {failure.name}: it is not in the project's folder or its .venv, or it is not pure Python"
    text = f"{'fail' if isinstance(failure, kx.Failure) else type(failure).__name__}: {failure}"
    if isinstance(failure, OSError) and failure.filename is not None:
        text += "; the sandbox has no files: list it in the step's files, and read it with kx.data()"
    return text


def with_results(reply: dict[str, Any]) -> bytes:
    if kx._results:
        reply["results"] = kx._results
    line = (encode(reply) + "\n").encode()
    kx._results.clear()
    return line


def answer(script: Script, lines: Iterable[bytes], out: BinaryIO) -> None:
    for line in lines:
        text = line.decode()
        objects = script.call(scan(text, 0)[0])
        if kx._results:
            out.write(with_results({"objects": objects}))
        elif (encoded := encode(objects))[1:-1] == text[:-1]:
            out.write(b"{}\n")
        else:
            out.write(f'{{"objects":{encoded}}}\n'.encode())


def serve_each(script: Script, lines: Iterable[bytes], out: BinaryIO) -> None:
    try:
        answer(script, lines, out)
    except BaseException as failure:
        # The run has failed, and one report of the bug is enough.
        script.crash(failure)
        out.write(with_results({}))
        out.writelines(b"{}\n" for _ in lines)


def serve_share(script: Script, lines: Iterable[bytes], out: BinaryIO) -> bool:
    """Reports whether the replies are those that one instance with all the objects would give."""
    if kx._results:
        return False
    try:
        state = State(script.project, [script.function, script.arguments, kx._files])
        for some in (itertools.islice(lines, FIRST_LOOK), lines):
            answer(script, some, out)
            state.check()
    except BaseException:
        return False
    return True


def serve_all(script: Script, items: list[Any], out: BinaryIO) -> None:
    reply = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}
    try:
        out.write(with_results(reply | {"items": script.call(items) if script.takes_all else items}))
    except BaseException as failure:
        script.crash(failure)
        out.write(with_results(reply | {"items": []}))


def serve(lines: BinaryIO, out: BinaryIO) -> int:
    first = json.loads(lines.readline())
    per_object = first.get("kind") != "ResourceList"
    kx._files.update(first.get("data", {}))
    script = Script(first["config" if per_object else "functionConfig"])
    try:
        script.load()
    except BaseException as failure:
        print(script.describe(failure), file=sys.stderr)
        return 1
    if not per_object:
        serve_all(script, first["items"], out)
    elif script.takes_all:
        return WANTS_ALL
    elif not script.program.get("shared"):
        serve_each(script, lines, out)
    elif not serve_share(script, lines, out):
        return KEEPS_STATE
    out.flush()
    return 0


def prepare() -> Callable[[], int]:
    """Does all that is the same for every run, and returns the function that does the rest."""
    for name in PRELOADED.split():
        importlib.import_module(name)
    lines, out = open(0, "rb", 64 << 10, closefd=False), open(1, "wb", 64 << 10, closefd=False)
    # The two streams belong to the protocol, so print goes to stderr.
    sys.stderr = io.TextIOWrapper(io.FileIO(2, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)
    sys.stdout = sys.__stdout__ = sys.__stderr__ = sys.stderr  # type: ignore[misc]
    sys.stdin = sys.__stdin__ = io.StringIO()  # type: ignore[misc, assignment]
    os.urandom = posix.urandom = refuse_random_bytes
    warnings.filterwarnings("error", "coroutine .* was never awaited")
    sys.unraisablehook = report_unawaited
    gc.collect()
    gc.freeze()  # No later collection needs to look at these objects.
    return lambda: serve(lines, out)
