use kx_sdk::{json, Object, Result, Value};

kx_sdk::transform!(transform);

fn transform(obj: &mut Object, config: &Value) -> Result {
    match obj.name() {
        "edit" => {
            obj["metadata"]["labels"]["example.com/edited"] = "yes".into();
            let data = obj["data"].as_object_mut().ok_or("no data")?;
            data.shift_remove("old");
        }
        "drop" => obj.remove(),
        "add" => {
            obj.add(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "added"}}))
        }
        "config" => obj["data"]["greeting"] = config["greeting"].clone(),
        "warning" => obj.warn("looks odd", "data.key"),
        "error" => obj.error("is wrong", "data.key"),
        _ => {}
    }
    Ok(())
}
