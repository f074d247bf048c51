# Valid objects of rarer kinds, and with rarer fields. The sweep shows that lint does not refuse what the server takes.
apiVersion: v1
kind: PodTemplate
metadata: {name: rare, namespace: default}
template:
  metadata: {name: ignored, finalizers: [example.com/a], labels: {app: rare}}
  spec:
    nodeName: node-1
    runtimeClassName: sandbox
    schedulerName: other
    preemptionPolicy: Never
    hostUsers: false
    activeDeadlineSeconds: 10
    terminationGracePeriodSeconds: 20
    overhead: {cpu: 10m}
    resources: {limits: {cpu: "2", memory: 1Gi}, requests: {cpu: "1"}}
    resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
    securityContext: {supplementalGroupsPolicy: Strict, seLinuxOptions: {level: "s0"}, appArmorProfile: {type: Localhost, localhostProfile: web}}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}]
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: zone, matchLabelKeys: [version], labelSelector: {}, namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}}
    topologySpreadConstraints:
      - {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, nodeTaintsPolicy: Honor, labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}
    containers:
      - name: main
        image: example.com/main:1.0
        terminationMessagePolicy: FallbackToLogsOnError
        resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
        resources: {claims: [{name: gpu}]}
        securityContext: {procMount: Default, runAsGroup: 5}
        ports: [{containerPort: 53, hostPort: 53, hostIP: 127.0.0.1, protocol: UDP}]
        envFrom: [{secretRef: {name: extra, optional: true}}]
        env:
          - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
          - {name: CPU, valueFrom: {resourceFieldRef: {containerName: main, resource: requests.cpu, divisor: 1m}}}
        livenessProbe: {exec: {command: [check]}, terminationGracePeriodSeconds: 5, timeoutSeconds: 2}
        lifecycle: {postStart: {httpGet: {port: 80, path: /start}}}
        volumeMounts: [{name: facts, mountPath: /facts, subPathExpr: $(APP), readOnly: true, recursiveReadOnly: IfPossible}]
    volumes:
      - name: facts
        downwardAPI:
          defaultMode: 256
          items: [{path: cpu, mode: 256, resourceFieldRef: {containerName: main, resource: limits.cpu}}]
      - {name: both, projected: {defaultMode: 256, sources: [{configMap: {name: settings, items: [{key: a, path: a}]}}]}}
      - {name: target, iscsi: {targetPortal: "192.0.2.1:3260", iqn: "iqn.2001-04.com.example:disk", lun: 1}}
      - {name: ebs, awsElasticBlockStore: {volumeID: vol-1}}
      - {name: azure, azureDisk: {diskName: a, diskURI: "https://example.com/a.vhd", kind: Shared, cachingMode: None}}
      - {name: share, azureFile: {secretName: a, shareName: b}}
      - {name: ceph, cephfs: {monitors: [a]}}
      - {name: flex, flexVolume: {driver: example.com/flex}}
      - {name: block, rbd: {monitors: [a], image: b}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old, namespace: default}
spec:
  replicas: 1
  selector: {app: old}
  template:
    metadata: {labels: {app: old}}
    spec: {containers: [{name: old, image: example.com/old:1.0}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: shadowed, namespace: default}
spec:
  selector: {matchLabels: {app: shadowed}}
  template:
    metadata: {labels: {app: shadowed}}
    spec:
      containers: [{name: db, image: example.com/db:16}]
      volumes: [{name: data, persistentVolumeClaim: {}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: manual, namespace: default}
spec:
  manualSelector: true
  selector: {matchLabels: {job: manual}}
  completionMode: Indexed
  completions: 3
  backoffLimitPerIndex: 1
  maxFailedIndexes: 1
  podReplacementPolicy: Failed
  successPolicy: {rules: [{succeededCount: 1}]}
  template:
    metadata: {labels: {job: manual}}
    spec: {restartPolicy: Never, containers: [{name: run, image: example.com/run:1.0}]}
---
apiVersion: v1
kind: Service
metadata: {name: exported, namespace: default}
spec:
  type: NodePort
  clusterIP: 127.96.0.200
  clusterIPs: [127.96.0.200]
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  trafficDistribution: PreferClose
  sessionAffinity: None
  ports: [{name: tcp, port: 53, nodePort: 30053}, {name: udp, port: 53, nodePort: 30053, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: alias, namespace: default}
spec: {type: ExternalName, externalName: example.com, externalIPs: [192.0.2.1], externalTrafficPolicy: "", ports: [{port: 80}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: default}
spec: {limits: [{type: Container, default: {cpu: "1"}, max: {cpu: "2"}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped, namespace: default}
spec:
  hard: {pods: "5"}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [urgent]}]}
---
apiVersion: v1
kind: Endpoints
metadata: {name: outside, namespace: default}
subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: http, port: 80, protocol: TCP}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: outside, namespace: default}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], hints: {forZones: [{name: a}]}}]
ports: [{name: http, port: 80, protocol: TCP}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: remote}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Gi}
  volumeMode: Block
  claimRef: {namespace: default, name: uploads}
  csi: {driver: disks.example.com, volumeHandle: one, nodeStageSecretRef: {name: a, namespace: b}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: filled, namespace: default}
spec:
  accessModes: [ReadOnlyMany]
  selector: {matchLabels: {disk: fast}}
  dataSourceRef: {apiGroup: example.com, kind: Filler, name: one}
  resources: {requests: {storage: 1Gi}, limits: {storage: 2Gi}}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disks.example.com}
spec: {volumeLifecycleModes: [Persistent], fsGroupPolicy: File, tokenRequests: [{audience: vault}]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: zonal}
provisioner: example.com/zonal
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: example.com/ingress, parameters: {apiGroup: example.com, kind: Settings, name: one}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: runsc
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader, namespace: default, ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: "1", controller: true}]}
spec: {holderIdentity: a, leaseDurationSeconds: 15, renewTime: "2030-01-01T00:00:00.000000Z"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: custom, namespace: default}
spec:
  scaleTargetRef: {apiVersion: example.com/v1, kind: Widget, name: sprocket}
  minReplicas: 1
  maxReplicas: 3
  metrics:
    - type: Object
      object:
        describedObject: {apiVersion: v1, kind: Service, name: front}
        metric: {name: hits, selector: {matchLabels: {verb: GET}}}
        target: {type: Value, value: 10k}
    - {type: ContainerResource, containerResource: {name: memory, container: web, target: {type: AverageValue, averageValue: 1Gi}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {name: front, namespace: default}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: injector}
webhooks:
  - name: inject.example.com
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    clientConfig: {url: "https://127.0.0.1/inject"}
    objectSelector: {matchLabels: {inject: "true"}}
    matchConditions: [{name: always, expression: "true"}]
    rules: [{apiGroups: [example.com], apiVersions: ["*"], operations: ["*"], resources: [gadgets], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [gadgets]}]}
  variables: [{name: limit, expression: "5"}]
  validations: [{expression: "true", message: too many}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec: {policyName: small, validationActions: [Deny]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: robots}
spec:
  priorityLevelConfiguration: {name: robots}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{kind: Group, group: {name: robots}}]
      resourceRules: [{verbs: [get], apiGroups: [""], resources: [pods], namespaces: ["*"]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: robots}
spec: {type: Limited, limited: {nominalConcurrencyShares: 5, limitResponse: {type: Reject}}}
