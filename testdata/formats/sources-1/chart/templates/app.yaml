apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-settings}
data: {release: {{ .Values.release }}}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-login}
stringData: {password: {{ randAlphaNum 16 | quote }}}
{{- range $name, $event := dict "seed" "post-install" "migrate" "pre-upgrade" "backup" "pre-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations: {helm.sh/hook: {{ $event }}, helm.sh/hook-delete-policy: hook-succeeded}
{{- end }}
