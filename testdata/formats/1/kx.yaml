apiVersion: kx/v1
kind: Project
name: stored
sources:
  - name: base
    path: base.yaml
  - name: app
    path: app.yaml
    dependsOn: [base]
outputs:
  address:
    from: {kind: Service, name: db}
    jsonpath: "{.spec.clusterIP}"
