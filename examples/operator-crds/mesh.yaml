apiVersion: mesh.example.com/v1
kind: Mesh
metadata:
  name: main
  namespace: mesh-system
spec:
  profile: default
