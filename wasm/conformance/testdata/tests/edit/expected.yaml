apiVersion: example.com/v1
kind: Widget
data: # before metadata, so that a guest must step over it
  awkward: "quote \" backslash \\ brace } bracket ] comma , tab \t é 😀 <&>"
  ends-in-backslash: "\\"
  large: 9007199254740993
  nested: [1.5, true, {name: drop}, [], {}]
metadata:
  name: edit
  labels:
    example.com/edited: "yes"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: edit
  labels:
    app: web # stays
    example.com/edited: "yes"
data:
  key: value
