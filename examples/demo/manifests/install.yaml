apiVersion: v1
kind: Namespace
metadata:
  name: demo
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.demo.example.com
  creationTimestamp: null
spec:
  group: demo.example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [schedule]
              properties:
                schedule: {type: string}
                keep: {type: integer, minimum: 1}
# Generators leave this block behind. kx strips it.
status:
  acceptedNames: {kind: "", plural: ""}
  conditions: []
  storedVersions: []
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backup-controller
  namespace: demo
spec:
  selector:
    matchLabels: {app: backup-controller}
  template:
    metadata:
      labels: {app: backup-controller}
    spec:
      containers:
        - name: controller
          image: docker.io/example/backup-controller:1.4.2
