apiVersion: v1
kind: ConfigMap
metadata:
  name: add
data:
  key: value
