apiVersion: v1
kind: Secret
metadata: {name: password}
stringData: {value: not-a-real-password}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {ports: [{port: 5432}]}
