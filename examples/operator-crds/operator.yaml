# No CRD is in this file. The operator installs the kind Mesh when it starts,
# and the kind AccessPolicy when a Mesh becomes HEALTHY.
apiVersion: v1
kind: Namespace
metadata:
  name: mesh-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: operator
  namespace: mesh-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mesh-system-operator
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
  - apiGroups: [mesh.example.com]
    resources: [meshes, meshes/status]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: mesh-system-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: mesh-system-operator
subjects:
  - kind: ServiceAccount
    name: operator
    namespace: mesh-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: mesh-system
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: kx.test/operator:1
          args: [--group=mesh.example.com]
