apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  release: {{ .Values.release }}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: kube-public}
stringData:
  password: {{ randAlphaNum 16 | quote }}
