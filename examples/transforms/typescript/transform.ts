// This transform labels every object and pulls Docker Hub images from a mirror.
import { containers, type KubernetesObject } from "kx";

interface Config {
  team?: string;
  registry?: string;
}

export function transform(obj: KubernetesObject, config: Config): void {
  (obj.metadata.labels ??= {}).team = config.team ?? "platform";
  for (const container of containers(obj)) {
    if (container.image?.startsWith("docker.io/")) {
      container.image = (config.registry ?? "registry.example.com") + container.image.slice("docker.io".length);
    }
  }
}
