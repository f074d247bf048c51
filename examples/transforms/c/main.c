// This transform labels every object, and pulls the Docker Hub images of a pod template from a mirror.
#include "kx.h"

static void mirror(kx_json pod, const char *sort, kx_json registry) {
  kx_json containers = kx_get(pod, sort), container = {0};
  for (int i = 0; kx_next(containers, &container); i++) {
    kx_json image = kx_inner(kx_get(container, "image"));
    if (!kx_starts_with(image, "docker.io/")) continue;
    int host = (int)strlen("docker.io");
    kx_patch("{\"op\":\"replace\",\"path\":\"/spec/template/spec/%s/%d/image\",\"value\":\"%.*s%.*s\"}", sort, i,
             KX(registry), image.length - host, image.text + host);
  }
}

static void transform(kx_json obj, kx_json config) {
  if (!kx_exists(kx_get(kx_get(obj, "metadata"), "labels"))) {
    kx_patch("{\"op\":\"add\",\"path\":\"/metadata/labels\",\"value\":{}}");
  }
  kx_json team = kx_or(kx_get(config, "team"), "\"platform\"");
  kx_patch("{\"op\":\"add\",\"path\":\"/metadata/labels/team\",\"value\":%.*s}", KX(team));

  kx_json pod = kx_get(kx_get(kx_get(obj, "spec"), "template"), "spec");
  kx_json registry = kx_inner(kx_or(kx_get(config, "registry"), "\"registry.example.com\""));
  mirror(pod, "initContainers", registry);
  mirror(pod, "containers", registry);
}
