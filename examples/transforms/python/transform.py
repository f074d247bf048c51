"""This transform labels every object and pulls Docker Hub images from a mirror."""

from typing import Any

import kx


def transform(obj: dict[str, Any], config: dict[str, Any]) -> None:
    labels = obj["metadata"].get("labels") or {}
    labels["team"] = config.get("team", "platform")
    obj["metadata"]["labels"] = labels
    for container in kx.containers(obj):
        image = container.get("image", "")
        if image.startswith("docker.io/"):
            container["image"] = config.get("registry", "registry.example.com") + image.removeprefix("docker.io")
