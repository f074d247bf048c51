#include "kx.h"

static void transform(kx_json obj, kx_json config) {
  kx_json name = kx_inner(kx_get(kx_get(obj, "metadata"), "name"));
  if (kx_equals(name, "edit")) {
    if (!kx_exists(kx_get(kx_get(obj, "metadata"), "labels"))) {
      kx_patch("{\"op\":\"add\",\"path\":\"/metadata/labels\",\"value\":{}}");
    }
    kx_patch("{\"op\":\"add\",\"path\":\"/metadata/labels/example.com~1edited\",\"value\":\"yes\"}");
    kx_patch("{\"op\":\"remove\",\"path\":\"/data/old\"}");
  } else if (kx_equals(name, "drop")) {
    kx_drop();
  } else if (kx_equals(name, "add")) {
    kx_emit("%.*s", KX(obj));
    kx_emit("{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"metadata\":{\"name\":\"added\"}}");
  } else if (kx_equals(name, "config")) {
    kx_json greeting = kx_get(config, "greeting");
    kx_patch("{\"op\":\"add\",\"path\":\"/data/greeting\",\"value\":%.*s}", KX(greeting));
  } else if (kx_equals(name, "warning")) {
    kx_result("{\"severity\":\"warning\",\"message\":\"looks odd\",\"field\":{\"path\":\"data.key\"}}");
  } else if (kx_equals(name, "error")) {
    kx_result("{\"severity\":\"error\",\"message\":\"is wrong\",\"field\":{\"path\":\"data.key\"}}");
  }
}
