apiVersion: v1
kind: ConfigMap
metadata:
  name: config
data:
  key: value
  greeting: "say \"héllo\" \\ 😀\tnow"
