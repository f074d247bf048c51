{{- range $name, $event := dict "seed" "post-install" "migrate" "pre-upgrade" "backup" "pre-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ $.Release.Name }}-{{ $name }}", annotations: {helm.sh/hook: {{ $event }}, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}}
{{- end }}
