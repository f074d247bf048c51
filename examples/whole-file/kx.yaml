apiVersion: kx/v1
kind: Project
name: shop
sources:
  - name: database
    path: database.yaml
  - name: app
    path: app.yaml
    dependsOn: [database] # the StatefulSet is ready and the Job complete first
