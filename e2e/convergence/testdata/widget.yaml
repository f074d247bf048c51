apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.convergence.test}
spec:
  group: convergence.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                shape: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                size: {type: integer}
                colour: {type: string, default: grey}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}, count: {type: integer, default: 1}}}
