apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    team: platform
spec:
  template:
    spec:
      containers:
        - name: web
          image: mirror.example.com/library/nginx:1.27
