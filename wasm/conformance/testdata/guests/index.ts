import { Json, Obj, quote, run } from "./kx";

export function kx_each_v1(): void {}

function transform(obj: Obj, config: Json): void {
  const name = obj.get("metadata").get("name").string();
  if (name == "edit") {
    if (!obj.get("metadata").get("labels").exists) obj.patch("add", "/metadata/labels", "{}");
    obj.patch("add", "/metadata/labels/example.com~1edited", quote("yes"));
    obj.patch("remove", "/data/old");
  } else if (name == "drop") {
    obj.drop();
  } else if (name == "add") {
    obj.emit(obj.text);
    obj.emit(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"added"}}`);
  } else if (name == "config") {
    obj.patch("add", "/data/greeting", quote(config.get("greeting").string()));
  } else if (name == "warning") {
    obj.report("warning", "looks odd", "data.key");
  } else if (name == "error") {
    obj.report("error", "is wrong", "data.key");
  }
}

run(transform);
