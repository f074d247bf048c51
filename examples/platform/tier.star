def transform(obj, config):
    """Labels a workload's pods with the environment's tier."""
    obj["spec"]["template"]["metadata"].setdefault("labels", {})["tier"] = config["tier"]
    return obj
