apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: database
  namespace: shop
spec:
  selector:
    matchLabels: {app: database}
  template:
    metadata:
      labels: {app: database}
    spec:
      containers:
        - name: postgres
          image: postgres:17
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: shop
  annotations:
    config.kubernetes.io/depends-on: apps/namespaces/shop/StatefulSet/database
    kx/replace: on-change
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: example/shop:2.1
          args: [migrate]
