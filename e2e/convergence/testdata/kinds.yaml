# What the seeds draw from. An object is its kind's base, with each of the fields either left out or set to one of the
# listed values. Every combination must be valid. $NS is the seed's namespace, and $NAME the object's name.
#
#   fields   JSON pointers, with the values to choose from; a pointer must not lie inside another
#   byHand   the fields that outside edits may set or remove: those from which the server derives nothing else
#   weight   how often the kind is drawn; the default is 10, and kinds that are slow to create or delete have less

- resource: configmaps
  base: {apiVersion: v1, kind: ConfigMap}
  fields:
    /data/mode: [fast, slow]
    /data/settings.ini: ["a = 1\n", "", "a = 2\nb = 3\n"]
    /binaryData/blob: [AAEC, /w==]
  byHand: [/data/mode, /data/settings.ini]

- resource: configmaps
  weight: 4
  base: {apiVersion: v1, kind: ConfigMap, data: {fixed: "1"}}
  fields:
    /immutable: [true, false]
    /data/release: [one, two]

- resource: secrets
  base: {apiVersion: v1, kind: Secret}
  fields:
    /stringData/password: [first-password, second-password]
    /data/token: [b25lLXRva2Vu, dHdvLXRva2Vu]
    /type: [Opaque, example.com/custom]
  byHand: [/data/token]

- resource: serviceaccounts
  base: {apiVersion: v1, kind: ServiceAccount}
  fields:
    /automountServiceAccountToken: [true, false]
    /imagePullSecrets: [[{name: one}], [{name: two}, {name: one}]]
    /metadata/annotations/kx~1keep: ["true", "false"]
  byHand: [/automountServiceAccountToken]

- resource: services
  weight: 20
  base: {apiVersion: v1, kind: Service, spec: {ports: [{name: http, port: 80}]}}
  fields:
    /spec/type: [ClusterIP, NodePort, LoadBalancer]
    /spec/selector: [{app: one}, {app: two, tier: web}]
    /spec/sessionAffinity: [ClientIP, None]
    /spec/publishNotReadyAddresses: [true]
    /spec/internalTrafficPolicy: [Local]
    /spec/ports/0/targetPort: [8080, http]
    /spec/ports/0/protocol: [TCP, UDP]
    /spec/ports/-: [{name: metrics, port: 9090}, {name: metrics, port: 9091}]
  byHand: [/spec/publishNotReadyAddresses]

- resource: services
  weight: 5
  base: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
  fields:
    /spec/clusterIP: [None]
    /spec/selector: [{app: one}]

- resource: services
  weight: 5
  base: {apiVersion: v1, kind: Service, spec: {type: LoadBalancer, ports: [{port: 80}]}}
  fields:
    /spec/externalTrafficPolicy: [Local, Cluster]
    /spec/loadBalancerSourceRanges: [[10.0.0.0/8]]
    /spec/loadBalancerClass: [example.com/one]

- resource: persistentvolumeclaims
  base: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  fields:
    /spec/volumeMode: [Filesystem, Block]

- resource: persistentvolumes
  weight: 3
  clusterScoped: true
  base: {apiVersion: v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: one}}}
  fields:
    /spec/persistentVolumeReclaimPolicy: [Retain, Delete]
    /spec/mountOptions: [[ro], [ro, soft]]

- resource: pods
  base: {apiVersion: v1, kind: Pod, spec: {containers: [{name: main, image: "app:1"}]}}
  fields:
    /spec/containers/0/image: ["app:2", "app:3"]
    /spec/containers/0/args: [[--one]]
    /spec/activeDeadlineSeconds: [6000, 3000]

- resource: podtemplates
  weight: 5
  base: {apiVersion: v1, kind: PodTemplate, template: {spec: {containers: [{name: main, image: "app:1"}]}}}
  fields:
    /template/spec/serviceAccountName: [one, two]
    /template/spec/nodeSelector: [{disk: ssd}]

# The quota counts nothing that the seeds create, since no controller keeps its status.
- resource: resourcequotas
  weight: 5
  base: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {replicationcontrollers: "1"}}}
  fields:
    /spec/hard/count~1controllerrevisions.apps: [1k, "1000", 5]
  byHand: [/spec/hard/count~1controllerrevisions.apps]

- resource: limitranges
  weight: 5
  base: {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 100Gi}}]}}
  fields:
    /spec/limits/0/min: [{storage: 1Mi}, {storage: 1024Ki}, {storage: 2Mi}]

- resource: namespaces
  weight: 1
  clusterScoped: true
  base: {apiVersion: v1, kind: Namespace}
  fields:
    /metadata/labels/pod-security.kubernetes.io~1warn: [baseline, restricted]

- resource: deployments
  weight: 25
  base:
    apiVersion: apps/v1
    kind: Deployment
    spec: &workload
      selector: {matchLabels: {app: $NAME}}
      template: {metadata: {labels: {app: $NAME, tier: web}}, spec: {containers: [{name: main, image: "app:1"}]}}
  fields:
    /spec/replicas: [0, 1, 3]
    /spec/minReadySeconds: [0, 5]
    /spec/selector/matchLabels/tier: [web]
    /spec/strategy: [{type: Recreate}, {rollingUpdate: {maxSurge: 2}}, {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}]
    /spec/template/spec/serviceAccountName: [one, two]
    /spec/template/spec/volumes: [[{name: data, emptyDir: {}}], [{name: data, configMap: {name: elsewhere, optional: true}}]]
    /spec/template/spec/containers/0/image: ["app:2", "app:3"]
    /spec/template/spec/containers/0/env:
      - [{name: A, value: "1"}, {name: B, value: "2"}]
      - [{name: B, value: "2"}, {name: A, value: $(B)}]
      - [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    /spec/template/spec/containers/0/ports: [[{name: http, containerPort: 80}], [{name: http, containerPort: 8080}]]
    /spec/template/spec/containers/0/readinessProbe: [{httpGet: {port: 80}}, {tcpSocket: {port: 80}, periodSeconds: 3}]
    /spec/template/spec/containers/0/resources: [{requests: {cpu: 0.5}}, {requests: {cpu: 500m}, limits: {memory: 1024Mi}}, {}]
    /spec/template/spec/containers/-: [{name: sidecar, image: "proxy:1"}]
  byHand: [/spec/replicas, /spec/minReadySeconds]

- resource: statefulsets
  base: {apiVersion: apps/v1, kind: StatefulSet, spec: *workload}
  fields:
    /spec/replicas: [1, 2]
    /spec/serviceName: [one, two]
    /spec/podManagementPolicy: [Parallel]
    /spec/updateStrategy: [{type: OnDelete}, {rollingUpdate: {partition: 0}}]
    /spec/persistentVolumeClaimRetentionPolicy: [{whenDeleted: Delete}, {whenScaled: Delete}]
    /spec/volumeClaimTemplates: [[{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]]
    /spec/template/spec/serviceAccountName: [one]
  byHand: [/spec/replicas]

- resource: daemonsets
  base: {apiVersion: apps/v1, kind: DaemonSet, spec: *workload}
  fields:
    /spec/updateStrategy: [{type: OnDelete}, {rollingUpdate: {maxUnavailable: 2}}]
    /spec/revisionHistoryLimit: [0, 3]
    /spec/template/spec/tolerations: [[{operator: Exists}], []]
    /spec/template/spec/hostNetwork: [true, false]
  byHand: [/spec/revisionHistoryLimit]

- resource: jobs
  base:
    apiVersion: batch/v1
    kind: Job
    spec: &job {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}
  fields:
    /spec/backoffLimit: [0, 2]
    /spec/template/spec/containers/0/image: ["app:2"]
    /spec/template/spec/serviceAccountName: [one]

- resource: cronjobs
  base: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "0 3 * * *", jobTemplate: {spec: *job}}}
  fields:
    /spec/suspend: [true, false]
    /spec/timeZone: [Etc/UTC]
    /spec/concurrencyPolicy: [Forbid, Replace]
    /spec/jobTemplate/spec/template/spec/serviceAccountName: [one, two]
  byHand: [/spec/suspend, /spec/concurrencyPolicy]

- resource: horizontalpodautoscalers
  base: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: elsewhere}}}
  fields:
    /spec/minReplicas: [1, 2]
    /spec/metrics: [[{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}]]
    /spec/behavior: [{scaleDown: {stabilizationWindowSeconds: 60}}, {scaleUp: {selectPolicy: Min}}]
  byHand: [/spec/minReplicas]

- resource: poddisruptionbudgets
  base: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {selector: {matchLabels: {app: one}}}}
  fields:
    /spec/minAvailable: [1, 50%]
    /spec/unhealthyPodEvictionPolicy: [AlwaysAllow]
  byHand: [/spec/minAvailable]

- resource: ingresses
  base: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  fields:
    /spec/ingressClassName: [one, two]
    /spec/tls: [[{hosts: [shop.example.com]}]]
    /spec/rules: [[{host: shop.example.com}], [{host: shop.example.com}, {host: "*.example.org"}]]
  byHand: [/spec/ingressClassName]

- resource: ingressclasses
  weight: 2
  clusterScoped: true
  base: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/one}}
  fields:
    /spec/controller: [example.com/two]
    /spec/parameters: [{kind: Settings, name: one}]

- resource: networkpolicies
  base: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}}}
  fields:
    /spec/podSelector/matchLabels: [{app: one}]
    /spec/ingress: [[{}], [{ports: [{port: 80}]}], []]
    /spec/egress: [[{to: [{namespaceSelector: {}}]}]]

- resource: endpointslices
  weight: 5
  base: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: []}
  fields:
    /addressType: [IPv6]
    /ports: [[{port: 80}], [{name: dns, port: 53, protocol: UDP}]]

- resource: leases
  weight: 5
  base: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {leaseTransitions: 1}}
  fields:
    /spec/holderIdentity: [one, two]
    /spec/leaseDurationSeconds: [15]
  byHand: [/spec/holderIdentity]

- resource: roles
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  fields: &rules
    /rules: [[{apiGroups: [""], resources: [pods], verbs: [get]}], [{apiGroups: [apps], resources: [deployments], verbs: [get, list]}], []]
  byHand: [/rules]

- resource: clusterroles
  weight: 3
  clusterScoped: true
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  fields: *rules

- resource: rolebindings
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: &view {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}
  fields: &binding
    /roleRef/name: [edit]
    /subjects: [[{kind: User, name: one}], [{kind: ServiceAccount, name: one, namespace: $NS}, {kind: Group, name: two}]]

- resource: clusterrolebindings
  weight: 3
  clusterScoped: true
  base: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: *view}
  fields: *binding

- resource: priorityclasses
  weight: 2
  clusterScoped: true
  base: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10}
  fields:
    /value: [20]
    /description: [one, two]
    /preemptionPolicy: [Never]
  byHand: [/description]

- resource: storageclasses
  weight: 2
  clusterScoped: true
  base: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disks}
  fields:
    /parameters: [{type: ssd}]
    /reclaimPolicy: [Retain]
    /allowVolumeExpansion: [true, false]
  byHand: [/allowVolumeExpansion]

# The webhook matches no request, so it is never called.
- resource: validatingwebhookconfigurations
  weight: 2
  clusterScoped: true
  base:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks: [{name: guard.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: $NS, name: nobody}}}]
  fields:
    /webhooks/0/failurePolicy: [Ignore]
    /webhooks/0/timeoutSeconds: [1, 5]

- resource: customresourcedefinitions
  weight: 1
  clusterScoped: true
  name: things.$NAME.test
  base:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: $NAME.test
      scope: Namespaced
      names: {kind: Thing, plural: things}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  fields:
    /spec/names/categories: [[one], [one, two]]
    /spec/versions/0/schema/openAPIV3Schema/properties: [{spec: {type: string}}]

# widget.yaml defines this kind.
- resource: widgets
  weight: 20
  base: {apiVersion: convergence.test/v1, kind: Widget, spec: {shape: round}}
  fields:
    /spec/shape: [square]
    /spec/size: [1, 9007199254740993]
    /spec/colour: [red, blue]
    /spec/parts: [[{name: a}, {name: b, count: 2}], [{name: b}, {name: a}], []]
    /spec/tags: [[one, two], [two]]
    /spec/free: [{a: {b: 1}}, {a: [1]}, {}]
  byHand: [/spec/size, /spec/colour]
