# Every image has a digest or a tag other than "latest". With `registries` (a list, or one prefix), it also comes from
# one of those.

def transform(obj, config):
    allowed = config.get("registries", [])
    if type(allowed) == "string":
        allowed = [allowed]
    prefixes = tuple([registry.rstrip("/") + "/" for registry in allowed])
    for path, image in images(obj):
        tag = image.split("/")[-1].partition(":")[2]
        if "@" not in image and tag in ("", "latest"):
            error("%s can change under you; give it a version or a digest" % image, path = path)
        if prefixes and not image.startswith(prefixes):
            error("%s is not from %s; mirror it there" % (image, " or ".join(allowed)), path = path)

def images(obj):
    """Returns each container's image, with the path that puts a result on its line."""
    pod_path = {"Pod": "spec", "CronJob": "spec.jobTemplate.spec.template.spec"}.get(obj["kind"], "spec.template.spec")
    pod = obj
    for key in pod_path.split("."):
        pod = pod.get(key) if type(pod) == "dict" else None
    if type(pod) != "dict":
        return []
    return [
        ("%s.%s[%d].image" % (pod_path, key, i), container["image"])
        for key in ("initContainers", "containers")
        if type(pod.get(key)) == "list"
        for i, container in enumerate(pod[key])
        if type(container) == "dict" and type(container.get("image")) == "string"
    ]
