apiVersion: v1
kind: ConfigMap
metadata:
  name: error
data:
  key: value
