# Kinds and fields that few repositories have, for the random changes. Those that a server does not take are passed over.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas.example.com}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, "statefulsets/*"], resourceNames: [web]}]
    excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"], scope: Cluster}]
  matchConditions: [{name: not-nodes, expression: "!('system:nodes' in request.userInfo.groups)"}]
  variables: [{name: limit, expression: int(params.data.limit)}]
  validations: [{expression: object.spec.replicas <= variables.limit, messageExpression: "'over ' + string(variables.limit)", message: too many, reason: Invalid}]
  auditAnnotations: [{key: replicas, valueExpression: string(object.spec.replicas)}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas.example.com}
spec:
  policyName: replicas.example.com
  validationActions: [Warn, Audit]
  paramRef: {name: limits, namespace: default, parameterNotFoundAction: Allow}
  matchResources: {namespaceSelector: {matchLabels: {tier: shop}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: team.example.com}
spec:
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  variables: [{name: team, expression: "'shop'"}]
  mutations:
    - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'team': variables.team}}}"}}
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/priority', value: 1}]"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: team.example.com}
spec: {policyName: team.example.com, paramRef: {selector: {}, parameterNotFoundAction: Deny}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec:
  selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]
  config: [{opaque: {driver: gpu.example.com, parameters: {sharing: time}}}]
  extendedResourceName: example.com/gpu
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpus}
spec:
  devices:
    requests:
      - name: main
        exactly: {deviceClassName: gpu.example.com, allocationMode: ExactCount, count: 2, tolerations: [{key: example.com/hot, operator: Exists, effect: NoSchedule}]}
      - name: spare
        firstAvailable: [{name: large, deviceClassName: gpu.example.com, allocationMode: All}, {name: small, deviceClassName: gpu.example.com}]
    constraints: [{requests: [main, spare/large], matchAttribute: gpu.example.com/model}]
    config: [{requests: [main], opaque: {driver: gpu.example.com, parameters: {sharing: time}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec:
  metadata: {labels: {team: shop}}
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: node-a-gpus}
spec:
  driver: gpu.example.com
  nodeName: node-a
  pool: {name: node-a/gpus, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes: {model: {string: large}, gpu.example.com/firmware: {version: 1.2.0}, index: {int: 0}}
      allowMultipleAllocations: true
      capacity: {memory: {value: 80Gi, requestPolicy: {default: 2Gi, validRange: {min: 1Gi, max: 40Gi}}}}
      taints: [{key: example.com/hot, value: very, effect: NoSchedule}]
      consumesCounters: [{counterSet: board, counters: {lanes: {value: "4"}}}]
      bindingConditions: [Attached]
      bindingFailureConditions: [Failed]
---
apiVersion: resource.k8s.io/v1
kind: DeviceTaintRule
metadata: {name: drain}
spec: {deviceSelector: {driver: gpu.example.com, pool: node-a, device: gpu-0}, taint: {key: example.com/drain, effect: NoExecute}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: fast}
driverName: disk.example.com
parameters: {iops: "4000"}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: data}
spec: {attacher: disk.example.com, nodeName: node-a, source: {persistentVolumeName: data}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-a}
spec: {drivers: [{name: disk.example.com, nodeID: a, topologyKeys: [example.com/zone], allocatable: {count: 16}}]}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: zone-a}
storageClassName: fast
capacity: 10Ti
nodeTopology: {matchLabels: {example.com/zone: a}}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: example}
spec:
  signerName: example.com/clients
  usages: [client auth]
  expirationSeconds: 3600
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUk1FVUNBUUF3RWpFUU1BNEdBMVVFQXd3SFpYaGhiWEJzWlRBcU1BVUdBeXRsY0FNaEFLWnkwY1RnVTVjcwowVmw0QnBaZEN4bVIvWUtnVmU1OVRFYlhUZUR2SklyZW9BQXdCUVlESzJWd0EwRUFlVldxaWpaYmVyUHk5YWdvCk5TNlNyUDdlZzhmcGc5WkdUcEs2amljYnZCVjBpUjNBTVhmVHlPaDhPSW5ldzhGU1BMSzM5dGY2QkM2bUZvOSsKNTNqVUF3PT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
apiVersion: certificates.k8s.io/v1
kind: ClusterTrustBundle
metadata: {name: "example.com:clients:current"}
spec:
  signerName: example.com/clients
  trustBundle: |
    -----BEGIN CERTIFICATE-----
    MIIBODCB66ADAgECAhROTHSuVJ4MlzbyN0NRFGHIYBRJhTAFBgMrZXAwEjEQMA4G
    A1UEAwwHZXhhbXBsZTAeFw0yNjEyMjcxMzQzMDVaFw0zNjEyMjQxMzQzMDVaMBIx
    EDAOBgNVBAMMB2V4YW1wbGUwKjAFBgMrZXADIQAclkGw7uR57oLYT5BwAJTCeyM6
    QZBxUV1m5JIPwlQDLqNTMFEwHQYDVR0OBBYEFABdKPVZIyMLZ9tuTUq29FMATvUJ
    MB8GA1UdIwQYMBaAFABdKPVZIyMLZ9tuTUq29FMATvUJMA8GA1UdEwEB/wQFMAMB
    Af8wBQYDK2VwA0EAYnaQu1+xRH9eI7QqhyjvorFT9ReNoqgvjEZLj5LOP+UgfIu5
    Ncwf2RchPO4/VCGhM52U1kWEyZiH1NBPhuyLAg==
    -----END CERTIFICATE-----
---
apiVersion: networking.k8s.io/v1
kind: ServiceCIDR
metadata: {name: more}
spec: {cidrs: [192.0.2.0/24, "2001:db8::/112"]}
---
apiVersion: networking.k8s.io/v1
kind: IPAddress
metadata: {name: 192.0.2.7}
spec: {parentRef: {resource: services, namespace: default, name: web}}
---
apiVersion: storagemigration.k8s.io/v1
kind: StorageVersionMigration
metadata: {name: deployments}
spec: {resource: {group: apps, resource: deployments}}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: web-1}
revision: 1
data: {spec: {replicas: 1}}
---
apiVersion: v1
kind: Node
metadata: {name: node-a}
spec: {podCIDR: 192.0.2.0/24, podCIDRs: [192.0.2.0/24], taints: [{key: example.com/gpu, value: "yes", effect: NoSchedule}]}
---
apiVersion: v1
kind: Event
metadata: {name: web.1}
involvedObject: {apiVersion: v1, kind: Pod, namespace: default, name: web}
reason: Started
type: Normal
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: web.2}
eventTime: "2030-01-31T12:00:00.000000Z"
regarding: {apiVersion: v1, kind: Pod, namespace: default, name: web}
reportingController: example.com/controller
reportingInstance: a
action: Start
reason: Started
type: Normal
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  hostNetwork: true
  securityContext: {windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM'}}
  containers: [{name: agent, image: example.com/agent, securityContext: {windowsOptions: {gmsaCredentialSpecName: agent}}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: newer
  annotations: {container.apparmor.security.beta.kubernetes.io/app: runtime/default, controller.kubernetes.io/pod-deletion-cost: "5"}
spec:
  hostUsers: false
  hostnameOverride: app.example.com
  resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "2", memory: 2Gi}}
  resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
  containers:
    - name: app
      image: example.com/app
      resources: {requests: {cpu: 500m}, limits: {memory: 1Gi, hugepages-2Mi: 8Mi}, claims: [{name: gpu, request: gpu}]}
      resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]
      securityContext: {procMount: Unmasked}
  initContainers:
    - {name: fetch, image: example.com/fetch, restartPolicy: Always, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: newest}
spec:
  containers:
    - {name: app, image: example.com/app, env: [{name: TOKEN, valueFrom: {fileKeyRef: {volumeName: scratch, path: app.env, key: TOKEN}}}]}
  volumes:
    - {name: scratch, emptyDir: {}}
    - {name: model, image: {reference: example.com/model}}
    - name: trust
      projected:
        sources:
          - clusterTrustBundle: {signerName: example.com/clients, labelSelector: {}, path: ca.pem}
          - podCertificate: {signerName: example.com/clients, keyType: ED25519, credentialBundlePath: own.pem}
