//! This transform labels every object and pulls Docker Hub images from a mirror.

use kx_sdk::{Object, Result, Value};

kx_sdk::transform!(transform);

fn transform(obj: &mut Object, config: &Value) -> Result {
    let team = config["team"].as_str().unwrap_or("platform");
    let registry = config["registry"]
        .as_str()
        .unwrap_or("registry.example.com");
    obj["metadata"]["labels"]["team"] = team.into();
    for container in obj.containers() {
        let image = container["image"].as_str().unwrap_or_default();
        if let Some(name) = image.strip_prefix("docker.io/") {
            container["image"] = format!("{registry}/{name}").into();
        }
    }
    Ok(())
}
