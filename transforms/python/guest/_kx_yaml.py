"""Sets PyYAML up to read and write as the yaml helper of the other script languages does."""

import math
import re
from typing import Any

import yaml

TAG = "tag:yaml.org,2002:"
UNQUOTED = "unquoted"
WORDS = {
    word: value
    for value, words in [
        (None, "~ null Null NULL "),
        (True, "true True TRUE"),
        (False, "false False FALSE"),
        (math.inf, ".inf .Inf .INF +.inf +.Inf +.INF"),
        (-math.inf, "-.inf -.Inf -.INF"),
        (math.nan, ".nan .NaN .NAN"),
    ]
    for word in words.split(" ")
}


def resolve(text: str) -> Any:
    """Gives an unquoted scalar its type. Numbers are those of kubectl, so 0644 is octal."""
    if text in WORDS:
        return WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    number = text if text[0] == "." else text.replace("_", "")
    if based := re.fullmatch("[-+]?(?:(0[0-7]+)|0x[0-9a-f]+|0o[0-7]+|0b[01]+)", number, re.IGNORECASE):
        whole = int(number, 8 if based[1] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    if re.fullmatch("[-+]?[0-9]+", number):
        return int(number)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", number) and math.isfinite(float(number)):
        return float(number)
    return text


class Loader(yaml.BaseLoader):
    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        return UNQUOTED if kind is yaml.ScalarNode and implicit[0] else super().resolve(kind, value, implicit)


def convert(node: yaml.Node) -> Any:
    """Returns a node's value. Each alias gets a copy of its own, and a key is the text that was written."""
    name = node.tag.removeprefix(TAG)
    if isinstance(node, yaml.SequenceNode) and name == "seq":
        return [convert(item) for item in node.value]
    if isinstance(node, yaml.MappingNode) and name == "map":
        return convert_mapping(node)
    if isinstance(node, yaml.ScalarNode) and name == "str":
        return node.value
    if isinstance(node, yaml.ScalarNode) and name in (UNQUOTED, "null", "bool", "int", "float"):
        value = resolve(node.value)
        if name == UNQUOTED or not isinstance(value, str):
            return value
    raise ValueError(f"line {node.start_mark.line + 1}: cannot read a value with the tag {node.tag}")


def convert_mapping(node: yaml.MappingNode) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, member in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise ValueError(f"line {key.start_mark.line + 1}: a key must be a scalar")
        value = convert(member)
        if key.tag != UNQUOTED or key.value != "<<":
            mapping[key.value] = value
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise ValueError("<< takes a map or a list of maps")
            mapping.update({name: merged for name, merged in source.items() if name not in mapping})
    return mapping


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
        elif data in ("y", "Y", "n", "N") or resolve(data) != data or self.resolve(yaml.ScalarNode, data, (True, False)) != TAG + "str":
            style = '"'
        return self.represent_scalar(TAG + "str", data, style)


Dumper.add_representer(str, Dumper.represent_str)


def read(text: str) -> list[Any]:
    return [document for document in map(convert, yaml.compose_all(text, Loader)) if document is not None]


def write(value: Any) -> str:
    text = yaml.dump(value, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return text[: -len("...\n")] if text.endswith("\n...\n") else text
