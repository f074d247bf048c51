apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    config.kubernetes.io/apply-time-mutation: |
      - sourceRef: {kind: Service, name: db}
        sourcePath: $.spec.clusterIP
        targetPath: $.data.host
data: {host: placeholder}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: once, image: busybox}]
