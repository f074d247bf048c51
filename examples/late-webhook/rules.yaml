apiVersion: policy.example.com/v1
kind: Rule
metadata:
  name: require-owner
  namespace: policy-system
spec:
  requireLabel: owner
