apiVersion: kx/v1
kind: Project
name: gateway
sources:
  - name: gateway
    path: gateway.yaml
outputs:
  address:
    from: {kind: Service, namespace: edge, name: gateway}
    jsonpath: "{.status.loadBalancer.ingress[0].ip}"
  port:
    from: {kind: Service, namespace: edge, name: gateway}
    jsonpath: "{.spec.ports[0].port}"
