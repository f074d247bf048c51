apiVersion: kx/v1
kind: Project
name: demo
sources:
  - name: manifests
    path: manifests/
transforms:
  - use: ./mirror.wasm # `make demo` builds it from ../transforms/go
    with: {team: storage, registry: mirror.example.com}
outputs:
  image:
    from: {kind: Deployment, namespace: demo, name: backup-controller}
    jsonpath: "{.spec.template.spec.containers[0].image}"
