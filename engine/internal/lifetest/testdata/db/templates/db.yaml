apiVersion: v1
kind: Secret
metadata: {name: "{{ .Release.Name }}-auth"}
stringData: {password: "{{ randAlphaNum 24 }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}-settings"}
data: {version: "{{ .Values.version }}"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: "{{ .Release.Name }}-data", annotations: {kx/wait-for: none}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: "{{ .Release.Name }}-server", annotations: {kx/wait-for: none}}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata:
      labels: {app: "{{ .Release.Name }}"}
      annotations: {version: "{{ .Values.version }}", roll: "{{ randAlphaNum 5 }}"}
    spec:
      containers: [{name: db, image: "db:1", envFrom: [{secretRef: {name: "{{ .Release.Name }}-auth"}}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: "{{ .Release.Name }}-data"}}]
