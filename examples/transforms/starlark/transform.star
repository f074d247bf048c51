# This transform labels every object and pulls Docker Hub images from a mirror.

def transform(obj, config):
    labels = obj["metadata"].get("labels") or {}
    labels["team"] = config.get("team", "platform")
    obj["metadata"]["labels"] = labels
    for container in containers(obj):
        image = container.get("image", "")
        if image.startswith("docker.io/"):
            container["image"] = config.get("registry", "registry.example.com") + image.removeprefix("docker.io")
