apiVersion: kx/v1
kind: Project
name: mesh
sources:
  - name: operator
    path: operator.yaml
  - name: mesh
    path: mesh.yaml
    dependsOn: [operator]
  - name: policy
    path: policy.yaml
    dependsOn: [mesh]
transforms:
  - use: set-annotations
    select: {kind: Mesh}
    with: {kx/wait-for: "jsonpath={.status.status}=HEALTHY"}
