apiVersion: v1
kind: ConfigMap
metadata:
  name: drop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
