apiVersion: example.com/v1
kind: Widget
data: # before metadata, so that a guest must step over it
  old: gone
  awkward: "quote \" backslash \\ brace } bracket ] comma , tab \t é 😀 <&>"
  ends-in-backslash: "\\"
  large: 9007199254740993
  nested: [1.5, true, {name: drop}, [], {}]
metadata:
  name: edit
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: edit
  labels:
    app: web # stays
data:
  old: gone
  key: value
