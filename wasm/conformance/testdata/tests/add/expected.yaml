apiVersion: v1
kind: ConfigMap
metadata:
  name: add
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: added
