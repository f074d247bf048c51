"""The module "kx", which every Python transform can import."""

from collections.abc import Mapping
from typing import Any, NoReturn

def containers(obj: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The init, ordinary and ephemeral containers of a Pod or of a workload's pod template."""

def data(name: str) -> Any:
    """A file from the step's `files`: parsed if it is YAML or JSON, and otherwise its text."""

def random(name: str, length: int = 32) -> str:
    """Random letters and digits, which kx masks and remembers under the name."""

def warn(message: str, path: str = "", obj: Mapping[str, Any] | None = None) -> None:
    """Reports a warning on a field such as "spec.containers[0].image". In transform_all, obj names the object."""

def error(message: str, path: str = "", obj: Mapping[str, Any] | None = None) -> None:
    """Reports an error, which fails the run once all objects are seen."""

def fail(message: str) -> NoReturn:
    """Fails the run at once."""

class json:
    @staticmethod
    def decode(text: str) -> Any: ...
    @staticmethod
    def encode(value: Any, indent: int = 0) -> str: ...

class yaml:
    @staticmethod
    def decode(text: str) -> Any: ...
    @staticmethod
    def decode_all(text: str) -> list[Any]: ...
    @staticmethod
    def encode(value: Any) -> str: ...

class base64:
    """Between UTF-8 text and padded base64, as in a Secret's data."""

    @staticmethod
    def decode(text: str) -> str: ...
    @staticmethod
    def encode(text: str) -> str: ...
