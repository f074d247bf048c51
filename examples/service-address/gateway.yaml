apiVersion: v1
kind: Namespace
metadata:
  name: edge
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: edge
spec:
  type: LoadBalancer
  selector: {app: gateway}
  ports:
    - port: 443
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: endpoints
  namespace: edge
  annotations:
    config.kubernetes.io/apply-time-mutation: |
      - sourceRef: {kind: Service, name: gateway}
        sourcePath: $.status.loadBalancer.ingress[0].ip
        targetPath: $.data.url
        token: ${address}
data:
  url: https://${address}/
