# The Deployment is ready five seconds before its webhook answers.
apiVersion: v1
kind: Namespace
metadata:
  name: policy-system
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rules.policy.example.com
spec:
  group: policy.example.com
  scope: Namespaced
  names: {kind: Rule, plural: rules}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: webhook
  namespace: policy-system
spec:
  selector:
    matchLabels: {app: webhook}
  template:
    metadata:
      labels: {app: webhook}
    spec:
      containers:
        - name: webhook
          image: kx.test/webhook:1
          args: [--start-delay=5s]
---
apiVersion: v1
kind: Service
metadata:
  name: webhook
  namespace: policy-system
spec:
  selector: {app: webhook}
  ports:
    - port: 18443
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: policy-system
webhooks:
  - name: rules.policy.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      caBundle: Cg== # a placeholder; the webhook puts its own here
      service: {namespace: policy-system, name: webhook, port: 18443, path: /validate}
    rules:
      - apiGroups: [policy.example.com]
        apiVersions: [v1]
        resources: [rules]
        operations: [CREATE, UPDATE, DELETE]
