apiVersion: v1
kind: ConfigMap
metadata:
  name: debug
data:
  level: verbose
