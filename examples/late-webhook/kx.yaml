apiVersion: kx/v1
kind: Project
name: policies
sources:
  - name: engine
    path: engine.yaml
  - name: rules
    path: rules.yaml
