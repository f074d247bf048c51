// This transform labels every object, and pulls the Docker Hub images of a pod template from a mirror.

import { Json, Obj, quote, run } from "./kx";

/** Never called. Its export tells kx to speak the each protocol. */
export function kx_each_v1(): void {}

function mirror(obj: Obj, sort: string, registry: string): void {
  const containers = obj.get("spec").get("template").get("spec").get(sort).items();
  for (let i = 0; i < containers.length; i++) {
    const image = containers[i].get("image").string();
    if (!image.startsWith("docker.io/")) continue;
    obj.patch("replace", `/spec/template/spec/${sort}/${i}/image`, quote(image.replace("docker.io", registry)));
  }
}

function transform(obj: Obj, config: Json): void {
  if (!obj.get("metadata").get("labels").exists) obj.patch("add", "/metadata/labels", "{}");
  obj.patch("add", "/metadata/labels/team", quote(config.get("team").string("platform")));

  const registry = config.get("registry").string("registry.example.com");
  mirror(obj, "initContainers", registry);
  mirror(obj, "containers", registry);
}

run(transform);
