apiVersion: kx/v1
kind: Project
vars:
  profile: default
sources:
  - name: operator
    path: ../../operator-crds/operator.yaml
  - name: mesh
    path: ../../operator-crds/mesh.yaml
    dependsOn: [operator]
transforms:
  - use: patch
    select: {kind: Mesh}
    with:
      patch:
        metadata:
          annotations: {kx/wait-for: "jsonpath={.status.status}=HEALTHY"}
        spec:
          profile: ${profile}
