# A workload with several replicas has a PodDisruptionBudget, so that draining a node cannot take them all at once.
# This is about several objects, so it defines transform_all.

def transform_all(objs):
    budgets = [obj for obj in objs if obj["kind"] == "PodDisruptionBudget"]
    for obj in objs:
        replicas = get(obj, "spec", "replicas")
        if obj["kind"] not in ("Deployment", "StatefulSet") or type(replicas) != "int" or replicas < 2:
            continue
        if not any([covers(budget, obj) for budget in budgets]):
            warn("no PodDisruptionBudget covers these %d replicas; add one" % replicas, path = "spec.replicas", obj = obj)

def covers(budget, workload):
    selector = get(budget, "spec", "selector")
    if type(selector) != "dict" or get(budget, "metadata", "namespace") != get(workload, "metadata", "namespace"):
        return False
    labels = get(workload, "spec", "template", "metadata", "labels")
    return (all([get(labels, key) == value for key, value in (selector.get("matchLabels") or {}).items()]) and
            all([meets(get(labels, rule.get("key")), rule) for rule in selector.get("matchExpressions") or []]))

def meets(value, rule):
    listed = value in (rule.get("values") or [])
    return {"In": listed, "NotIn": not listed, "Exists": value != None, "DoesNotExist": value == None}.get(rule.get("operator"))

def get(value, *keys):
    for key in keys:
        value = value.get(key) if type(value) == "dict" else None
    return value
