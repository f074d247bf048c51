# This comes before its CRD and its Namespace. kx works out the order.
apiVersion: demo.example.com/v1
kind: Backup
metadata:
  name: nightly
  namespace: demo
spec:
  schedule: "0 3 * * *"
  keep: 7
