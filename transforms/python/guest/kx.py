"""The module that transforms import. kx.pyi describes it to their authors."""

import base64 as _base64
import json as _json
from typing import Any, NoReturn

# _kx_runtime fills in the first, and takes what gathers in the second.
_files: dict[str, Any] = {}
_results: list[dict[str, Any]] = []


class Failure(BaseException):
    """What fail raises. It is no Exception, so that "except Exception" does not swallow it."""


def _report(severity: str, message: object, path: str, obj: dict[str, Any] | None) -> None:
    result: dict[str, Any] = {"severity": severity, "message": str(message)}
    if path:
        result["field"] = {"path": str(path)}
    if obj is not None:
        metadata = obj.get("metadata") or {}
        result["resourceRef"] = {
            "apiVersion": str(obj.get("apiVersion") or ""),
            "kind": str(obj.get("kind") or ""),
            "namespace": str(metadata.get("namespace") or ""),
            "name": str(metadata.get("name") or ""),
        }
    _results.append(result)


def warn(message: str, path: str = "", obj: dict[str, Any] | None = None) -> None:
    _report("warning", message, path, obj)


def error(message: str, path: str = "", obj: dict[str, Any] | None = None) -> None:
    _report("error", message, path, obj)


def fail(message: str) -> NoReturn:
    raise Failure(message)


_POD_PATHS = {
    "Pod": ("spec",),
    "PodTemplate": ("template", "spec"),
    "CronJob": ("spec", "jobTemplate", "spec", "template", "spec"),
}


def containers(obj: dict[str, Any]) -> list[dict[str, Any]]:
    pod: Any = obj
    for key in _POD_PATHS.get(obj.get("kind", ""), ("spec", "template", "spec")):
        if not isinstance(pod := pod.get(key), dict):
            return []
    found = []
    for key in ("initContainers", "containers", "ephemeralContainers"):
        if key in pod and isinstance(pod[key], list):
            found += pod[key]
    return found


def data(name: str) -> Any:
    if name not in _files:
        raise LookupError(f"the step has no data file {json.encode(name)}: list it in the step's files")
    return _files[name]


def random(name: str, length: int = 32) -> str:
    key = f"kx:random:{length}:{name}"
    if key in _files:
        return str(_files[key])
    # kx answers by running the script again, with the value among its data.
    _results.append({"severity": "info", "message": key, "tags": {"rule": "kx-random"}})
    return "x" * length


class json:
    @staticmethod
    def decode(text: str) -> Any:
        return _json.loads(text)

    @staticmethod
    def encode(value: Any, indent: int = 0) -> str:
        separators = (",", ": " if indent else ":")
        return _json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent or None, separators=separators)


class base64:
    @staticmethod
    def decode(text: str) -> str:
        return _base64.b64decode("".join(text.splitlines()), validate=True).decode()

    @staticmethod
    def encode(text: str) -> str:
        return _base64.b64encode(text.encode()).decode()


class yaml:
    """Each function imports PyYAML only when it is called, since few scripts need it."""

    @staticmethod
    def decode(text: str) -> Any:
        documents = yaml.decode_all(text)
        if len(documents) > 1:
            raise ValueError("the text has several documents: use yaml.decode_all")
        return documents[0] if documents else None

    @staticmethod
    def decode_all(text: str) -> list[Any]:
        import _kx_yaml

        return _kx_yaml.read(text)

    @staticmethod
    def encode(value: Any) -> str:
        import _kx_yaml

        return _kx_yaml.write(value)
