from typing import Any

from kx import error, warn


def transform(obj: dict[str, Any], config: dict[str, Any]) -> list[dict[str, Any]] | None:
    name = obj["metadata"]["name"]
    if name == "edit":
        obj["metadata"].setdefault("labels", {})["example.com/edited"] = "yes"
        obj["data"].pop("old")
    elif name == "drop":
        return []
    elif name == "add":
        return [obj, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "added"}}]
    elif name == "config":
        obj["data"]["greeting"] = config["greeting"]
    elif name == "warning":
        warn("looks odd", path="data.key")
    elif name == "error":
        error("is wrong", path="data.key")
    return None
