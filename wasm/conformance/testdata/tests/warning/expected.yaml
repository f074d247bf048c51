apiVersion: v1
kind: ConfigMap
metadata:
  name: warning
data:
  key: value
