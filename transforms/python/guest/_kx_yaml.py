"""Sets PyYAML up to read and write as the yaml helper of the other script languages does."""

import re
from typing import Any

import yaml

TAG = "tag:yaml.org,2002:"


class Loader(yaml.SafeLoader):
    """Reads YAML 1.2, in which "no", "12:30" and dates are strings."""

    yaml_implicit_resolvers: dict[str, Any] = {}


def construct_int(loader: Loader, node: yaml.ScalarNode) -> int:
    return int(node.value, 8) if re.fullmatch("[-+]?0[0-7]+", node.value) else int(node.value, 0)


Loader.add_constructor(TAG + "int", construct_int)
for name, pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(0[0-7]*|[1-9][0-9]*|0o[0-7]+|0x[0-9a-fA-F]+)",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": "<<",
}.items():
    Loader.add_implicit_resolver(TAG + name, re.compile(rf"(?:{pattern})\Z"), None)


class Dumper(yaml.SafeDumper):
    """Indents lists, writes text of several lines as a block, and quotes what either version of YAML would misread."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = None
        if "\n" in data:
            style = "|"
        elif data in ("y", "Y", "n", "N") or any(
            resolver.resolve(yaml.ScalarNode, data, (True, False)) != TAG + "str" for resolver in (self, READER)
        ):
            style = '"'
        return self.represent_scalar(TAG + "str", data, style)


READER = Loader("")
Dumper.add_representer(str, Dumper.represent_str)


def read(text: str) -> list[Any]:
    return [document for document in yaml.load_all(text, Loader) if document is not None]


def write(value: Any) -> str:
    text = yaml.dump(value, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return text[: -len("...\n")] if text.endswith("\n...\n") else text
