{{- $old := lookup "v1" "Secret" .Release.Namespace "kept" }}
{{- $password := randAlphaNum 20 }}
{{- $ca := genCA "authority" 36500 }}
{{- $cert := genSignedCert "db" nil (list "db.example.com") 36500 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: kept}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  password: {{ $password }}
  url: db://admin:{{ $password }}@db/main
  htpasswd: {{ htpasswd "admin" $password | quote }}
  hashed: {{ randAlphaNum 20 | sha256sum | quote }}
  id: {{ uuidv4 | quote }}
  pin: {{ randNumeric 4 | quote }}
  users: |
    {{- range .Values.users }}
    {{ . }}={{ randAlphaNum 20 }}
    {{- end }}
  tls.crt: {{ $cert.Cert | quote }}
  tls.key: {{ $cert.Key | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: "token-{{ randAlpha 8 | lower }}"}
stringData:
  token: {{ randAlphaNum 24 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {rollme: {{ randAlphaNum 5 | quote }}}
data: {tag: {{ .Values.tag | quote }}}
