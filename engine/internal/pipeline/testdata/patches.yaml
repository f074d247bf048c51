apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
        - {name: sidecar, $patch: delete}
        - name: web
          env: [{name: MODE, value: prod}]
          futureField: {b: 2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: old}
$patch: delete
