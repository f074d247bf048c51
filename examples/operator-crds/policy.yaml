apiVersion: security.mesh.example.com/v1
kind: AccessPolicy
metadata:
  name: deny-all
  namespace: mesh-system
spec:
  action: DENY
