import { error, warn } from "kx";

export function transform(obj, config) {
  switch (obj.metadata.name) {
    case "edit":
      (obj.metadata.labels ??= {})["example.com/edited"] = "yes";
      delete obj.data.old;
      break;
    case "drop":
      return [];
    case "add":
      return [obj, { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "added" } }];
    case "config":
      obj.data.greeting = config.greeting;
      break;
    case "warning":
      return warn("looks odd", "data.key");
    case "error":
      return error("is wrong", "data.key");
  }
}
