# Rules for kinds that the general rules misread. Each comment gives the fact from the operator's API that the rule rests on.
#
#   kinds           Kind.group, with * as a wildcard. The first entry that matches counts.
#   progressing, failed, ready
#                   as under health: in kx.yaml. Without ready, the general rules decide whatever the others leave.
#   held, cure      when the object waits on purpose, for a person or a date, and what will end that
#   statusOptional  the kind works without a status, although its CRD has room for one

# Configuration that other programs read. A status is written only on request, or only to report on use.
- kinds:
    - ServiceMonitor.monitoring.coreos.com
    - PodMonitor.monitoring.coreos.com
    - Probe.monitoring.coreos.com
    - ScrapeConfig.monitoring.coreos.com
    - PrometheusRule.monitoring.coreos.com
    - AlertmanagerConfig.monitoring.coreos.com
    - "*.networking.istio.io"
    - "*.security.istio.io"
    - "*.telemetry.istio.io"
    - "*.extensions.istio.io"
    - Cilium*NetworkPolicy.cilium.io
    - "*.metallb.io"
    - AppProject.argoproj.io
    - CronWorkflow.argoproj.io
    - ProviderConfig.*.crossplane.io
    - ProviderConfig.*.upbound.io
    - BackendConfig.cloud.google.com
    - FrontendConfig.networking.gke.io
    - Kong*Plugin.configuration.konghq.com
    - Mapping.getambassador.io
    - HelmRepository.source.toolkit.fluxcd.io # of type oci; the others start with a status
  statusOptional: true

# SyncFailed, UpdateFailed and CreateFailed are retried. Invalid says that the manifest was refused.
- kinds: [postgresql.acid.zalan.do]
  failed: status.PostgresClusterStatus == 'Invalid'

# A Rollout is Degraded once it is aborted, past its deadline or invalid. A pause step without a duration lasts until
# somebody promotes. Versions before 1.0 have no phase.
- kinds: [Rollout.argoproj.io]
  failed: status.phase == 'Degraded' || status.abort
  held: >-
    status.pauseConditions.exists(p, p.reason == 'InconclusiveAnalysisRun' ||
      p.reason == 'BlueGreenPause' && spec.strategy.blueGreen.?autoPromotionEnabled.orValue(true) == false ||
      p.reason == 'CanaryPauseStep' && !has(spec.strategy.canary.steps[status.currentStepIndex].pause.duration))
  cure: it is paused until somebody runs kubectl argo rollouts promote
  progressing: status.phase == 'Paused' || !has(status.phase) && size(status.pauseConditions) > 0

# These run once. Running is not done, and Error and Inconclusive are as final as Failed.
- kinds: [Workflow.argoproj.io, AnalysisRun.argoproj.io, Experiment.argoproj.io]
  failed: status.phase in ['Failed', 'Error', 'Inconclusive']
  ready: status.phase in ['Succeeded', 'Successful']

# Argo CD syncs an Application by itself only if it is told to.
- kinds: [Application.argoproj.io]
  held: status.sync.status == 'OutOfSync' && !spec.?syncPolicy.?automated.hasValue()
  cure: it is out of sync until somebody runs argocd app sync
  progressing: status.sync.status == 'OutOfSync'

# The counts of ready pods are left out while they are zero, and a partition keeps old pods for good.
- kinds: [CloneSet.apps.kruise.io, StatefulSet.apps.kruise.io]
  ready: >-
    status.?updatedReadyReplicas.orValue(0) >= status.?expectedUpdatedReplicas.orValue(status.?updatedReplicas.orValue(0)) &&
    status.?availableReplicas.orValue(status.?updatedAvailableReplicas.orValue(0)) >= spec.?replicas.orValue(1)
- kinds: [DaemonSet.apps.kruise.io]
  ready: status.?numberAvailable.orValue(0) >= status.desiredNumberScheduled
- kinds: [BroadcastJob.apps.kruise.io]
  progressing: status.phase == 'running'

# As with a Deployment, but Available is false while there are no replicas, and Progressing starts as Unknown.
- kinds: [DeploymentConfig.apps.openshift.io]
  failed: status.conditions.exists(c, c.?reason.orValue('') == 'ProgressDeadlineExceeded')
  ready: >-
    status.conditions.exists(c, c.type == 'Progressing' && c.reason == 'NewReplicationControllerAvailable') &&
    status.?availableReplicas.orValue(0) >= spec.?replicas.orValue(1)

# Rook retries after Failure and Error. Ceph's own health is apart from the phase, and warns of much that is harmless.
- kinds: [CephCluster.ceph.rook.io]
  progressing: status.ceph.health == 'HEALTH_ERR'

# The counts say whether the machines pass the check. The condition only says whether they may be replaced.
- kinds: [MachineHealthCheck.cluster.x-k8s.io]
  ready: status.?currentHealthy.orValue(0) >= status.?expectedMachines.orValue(0)

# A managed resource is Synced before it first reports Ready.
- kinds: ["*.crossplane.io", "*.upbound.io"]
  progressing: has(spec.forProvider) && !status.?conditions.orValue([]).exists(c, c.type == 'Ready')

# Invalid says that the spec failed validation. A cluster of one node stays yellow, since its replicas have nowhere to go.
- kinds: [Elasticsearch.elasticsearch.k8s.elastic.co]
  failed: status.phase == 'Invalid'
  ready: >-
    status.phase == 'Ready' &&
    (status.health == 'green' || status.health == 'yellow' && size(spec.nodeSets) == 1 && spec.nodeSets[0].count == 1)
# For Elastic's other kinds, yellow says that some pods are not ready.
- kinds: ["*.k8s.elastic.co"]
  progressing: status.health == 'yellow'

# Earlier versions add a condition for each change of state, and withdraw none.
- kinds: [ClusterExternalSecret.external-secrets.io]
  ready: status.conditions[size(status.conditions) - 1].type == 'Ready' && status.conditions[size(status.conditions) - 1].status == 'True'

# Failed stays until the target changes again, which Flagger notices only at its next interval. So waiting can help.
- kinds: [Canary.flagger.app]
  held: status.phase in ['Waiting', 'WaitingPromotion']
  cure: it waits until its confirmation webhook approves
  ready: status.phase in ['Initialized', 'Succeeded']

# A job that was suspended has no JobManager.
- kinds: [FlinkDeployment.flink.apache.org]
  ready: >-
    status.jobManagerDeploymentStatus == 'READY' && (!has(spec.job) || status.jobStatus.state in ['RUNNING', 'FINISHED']) ||
    status.jobStatus.state == 'SUSPENDED' || spec.job.state == 'suspended' && status.jobStatus.state == 'FINISHED'

# Each Gloo installation reports a state, by name or by number. Accepted is 1.
- kinds: ["*.gateway.solo.io", "*.gloo.solo.io"]
  ready: >-
    has(status.statuses) ? status.statuses.all(n, status.statuses[n].state in ['Accepted', 1])
                         : status.state in ['Accepted', 1]

# Before it had conditions, the operator set this flag if no Grafana matched.
- kinds: [GrafanaDashboard.grafana.integreatly.org, GrafanaDatasource.grafana.integreatly.org, GrafanaFolder.grafana.integreatly.org]
  progressing: status.NoMatchingInstances

# A backup on a schedule is not Complete until a run succeeds, which may be days away. A Job that failed counts as Complete.
- kinds: [Backup.k8s.mariadb.com, Restore.k8s.mariadb.com, SqlJob.k8s.mariadb.com]
  failed: status.conditions.exists(c, c.reason == 'JobFailed')
  held: status.conditions.exists(c, c.type == 'Complete' && c.status != 'True' && c.reason == 'CronJobScheduled')
  cure: it runs on a schedule, and its next run will show whether it works

# Fallback says that the scaler cannot read its metric, and uses a fixed number of replicas.
- kinds: [ScaledObject.keda.sh]
  progressing: status.conditions.exists(c, c.type == 'Fallback' && c.status == 'True')

# The state is Completed whatever the outcome.
- kinds: [Analysis.metrics.keptn.sh]
  failed: status.state == 'Completed' && !status.?pass.orValue(false) && !status.?warning.orValue(false)

# A machine that is switched off is not Ready, and is not meant to be.
- kinds: [VirtualMachine.kubevirt.io]
  held: status.printableStatus == 'Stopped' && (spec.runStrategy in ['Halted', 'Manual'] || !spec.running)
  cure: it is stopped until somebody runs virtctl start

# currentState is a sentence, and Initialized is the only one that means ready.
- kinds: [Tenant.minio.min.io]
  ready: status.currentState == 'Initialized' && status.?healthStatus.orValue('green') != 'red'

# The operator says Failed for errors that it goes on to retry, such as a password's Secret that is not there yet.
- kinds: [MongoDBCommunity.mongodbcommunity.mongodb.com]
  ready: status.phase == 'Running'

# The operator retries after failed.
- kinds: ["*.operator.victoriametrics.com"]
  progressing: status.updateStatus in ['expanding', 'failed']

# OLM deletes old InstallPlans, so InstallPlanMissing is harmless once the operator is installed.
- kinds: [Subscription.operators.coreos.com]
  held: status.conditions.exists(c, c.type == 'InstallPlanPending' && c.status == 'True' && c.reason == 'RequiresApproval')
  cure: it waits until somebody sets spec.approved on its InstallPlan
  progressing: status.conditions.exists(c, c.type in ['InstallPlanFailed', 'ResolutionFailed'] && c.status == 'True')
  ready: status.state == 'AtLatestKnown'

# The phase is a sentence. With a supervised update strategy, the primary is not switched without a person.
- kinds: [Cluster.postgresql.cnpg.io]
  held: status.phase == 'Waiting for user action'
  cure: it waits until somebody runs kubectl cnpg promote or kubectl cnpg restart
  failed: status.phase.contains('unrecoverable')

# The phase is the result of a check on a commit, which the object only passes on.
- kinds: [CommitStatus.promoter.argoproj.io]
  held: status.phase != 'success' && !status.conditions.exists(c, c.type == 'Ready' && c.status == 'False')
  cure: the check that it passes on has not succeeded

# FAILED comes after the last retry.
- kinds: [SparkApplication.sparkoperator.k8s.io]
  failed: status.applicationState.state == 'FAILED'
  ready: status.applicationState.state in ['RUNNING', 'COMPLETED']

# The job runs once.
- kinds: [AnsibleJob.tower.ansible.com]
  failed: status.ansibleJobResult.status in ['failed', 'error', 'canceled']
  ready: status.ansibleJobResult.status == 'successful'

# A backend that is Bound keeps its old settings if the last update has failed.
- kinds: [TridentBackendConfig.trident.netapp.io]
  ready: status.phase == 'Bound' && status.lastOperationStatus == 'Success'

# FullyApplied sums up earlier rounds too. Each member cluster has an entry of its own.
- kinds: ["*ResourceBinding.work.karmada.io"]
  progressing: status.aggregatedStatus.exists(s, !s.?applied.orValue(false))
