package readiness

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
)

const widget = "example.com/v1 Widget"

func statusOf(fields ...string) string { return "status: {" + strings.Join(fields, ", ") + "}" }

func TestGeneralRules(t *testing.T) {
	const seen = "observedGeneration: 2"
	const early, late = "lastTransitionTime: '2026-01-01T00:00:00Z'", "lastTransitionTime: '2026-01-02T00:00:00Z'"
	is := func(pairs ...string) string { return statusOf(conditions(pairs...)) }
	parent := func(name, controller string, pairs ...string) string {
		return "{parentRef: {name: " + name + "}, controllerName: " + controller + ", " + conditions(pairs...) + "}"
	}
	route := func(parents ...string) string {
		return "spec: {parentRefs: [{name: a}, {name: b}]}, " + statusOf("parents: ["+strings.Join(parents, ", ")+"]")
	}
	for name, c := range map[string]struct {
		fields string
		want   State
		says   string
	}{
		"no status":                  {"", Unknown, "no status"},
		"nothing about health":       {statusOf("url: here"), Unknown, "kx/wait-for"},
		"conditions are no list":     {statusOf("conditions: fine"), Unknown, "says nothing"},
		"conditions are no objects":  {statusOf("conditions: [1, null, [], {}], parents: [3, {conditions: [4]}], errors: [{}]"), Unknown, "says nothing"},
		"only a generation":          {statusOf(seen), Ready, ""},
		"string generation, behind":  {statusOf(`observedGeneration: "1"`, "phase: Healthy"), Pending, "not seen"},
		"string generation, current": {statusOf(`observedGeneration: "2"`, "phase: Healthy"), Ready, ""},
		"string generation, unready": {statusOf(`observedGeneration: "2"`, conditions("Ready=False")), Pending, ""},
		"a hash for a generation":    {statusOf("observedGeneration: 6b7f8c", conditions("Ready=True")), Ready, ""},

		"Ready":                     {is("Ready=True"), Ready, ""},
		"not Ready":                 {is("Ready=False message: no issuer"), Pending, "no issuer"},
		"Ready is Unknown":          {is("Ready=Unknown"), Pending, ""},
		"Ready of the last spec":    {is("Ready=True observedGeneration: 1"), Pending, "earlier"},
		"the same as a string":      {is(`Ready=True observedGeneration: "1"`), Pending, "earlier"},
		"Ready sums up the parts":   {is("Ready=True", "BackupReady=False reason: Failed", "Active=False"), Ready, ""},
		"Ready but not Synced":      {is("Ready=True", "Synced=False reason: ReconcileError"), Pending, "ReconcileError"},
		"not Available":             {is("Reconciled=True", "Available=False"), Pending, "not available"},
		"a word for false":          {is("Reconciled=True", "Available=Degraded"), Pending, "not available"},
		"a Gateway's default":       {is("Programmed=Unknown", "Accepted=Unknown"), Unknown, "Programmed"},
		"a task that runs":          {is("Succeeded=Unknown reason: Running"), Pending, ""},
		"only parts, all well":      {is("AllReplicasReady=True", "NoWarnings=False", "ReconcileSuccess=True"), Ready, ""},
		"only parts, one not":       {is("AllReplicasReady=False", "ReconcileSuccess=True"), Pending, "AllReplicasReady"},
		"a False of its own":        {statusOf(seen, conditions("Frobbed=False")), Unknown, "Frobbed"},
		"the same, with a failure":  {is("Frobbed=False reason: FrobFailed"), Pending, "FrobFailed"},
		"NotReady":                  {statusOf(seen, conditions("NotReady=True reason: InvalidConfiguration")), Pending, "NotReady: InvalidConfiguration"},
		"Ready and Degraded":        {is("Degraded=True "+early, "Ready=True "+late), Pending, "Degraded"},
		"not Degraded":              {is("Available=True", "Degraded=False", "HasErrors=False"), Ready, ""},
		"an error without a status": {statusOf("health: {status: Healthy}, conditions: [{type: ComparisonError, message: no repo}]"), Pending, "no repo"},
		"a log that ends well":      {is("Ready=False "+early, "Error=True "+early, "Ready=True "+late), Ready, ""},
		"a log that ends badly":     {is("Ready=True "+early, "Ready=False "+late), Pending, ""},
		"a step left standing":      {is("Creating=True "+early, "Ready=True "+late), Ready, ""},
		"a step under way":          {is("Ready=True "+early, "Upgrading=True "+late), Pending, "Upgrading"},
		"rolled out":                {is("Available=True", "Progressing=True reason: NewReplicaSetAvailable"), Ready, ""},
		"rolling out":               {is("Available=True", "Progressing=True reason: ReplicaSetUpdated"), Pending, ""},
		"nothing to progress":       {is("Available=True", "Progressing=False reason: NotProgressing"), Ready, ""},
		"past its deadline":         {is("Available=True", "Progressing=False reason: ProgressDeadlineExceeded"), Failed, "Deadline"},
		"aborted":                   {is("Available=True", "Progressing=False reason: RolloutAborted"), Failed, "Aborted"},
		"a renewal that failed":     {is("Ready=True", "Issuing=False reason: Failed"), Unknown, "Issuing"},
		"Reconciling":               {is("Ready=True", "Reconciling=True"), Pending, ""},
		"Stalled":                   {is("Stalled=True message: bad chart"), Failed, "bad chart"},
		"Stalled on the last spec":  {is("Stalled=True observedGeneration: 1"), Pending, "earlier"},
		"terminal":                  {is("Ready=False", "ACK.Terminal=True"), Failed, "Terminal"},
		"a failure that is retried": {is("Failed=True"), Pending, ""},

		"parents accept":           {route(parent("a", "c", "Accepted=True", "ResolvedRefs=True")), Ready, ""},
		"a parent refuses":         {route(parent("a", "c", "Accepted=True"), parent("b", "c", "Accepted=False reason: NotAllowed")), Pending, "status.parents b: not accepted yet: NotAllowed"},
		"a backend is missing":     {route(parent("a", "c", "Accepted=True", "ResolvedRefs=False")), Pending, "references"},
		"a former parent":          {route(parent("a", "c", "Accepted=True"), parent("z", "d", "Accepted=False observedGeneration: 1")), Ready, ""},
		"a former section":         {route(parent("a", "c", "Accepted=True"), parent("a", "c", "Accepted=False observedGeneration: 1")), Ready, ""},
		"a slow second controller": {route(parent("a", "c", "Accepted=True"), parent("b", "d", "Accepted=True observedGeneration: 1")), Pending, "earlier"},
		"a listener in conflict":   {statusOf(conditions("Programmed=True"), "listeners: [{name: tls, "+conditions("Conflicted=True")+"}]"), Pending, "listeners tls"},

		"phase Failed":               {statusOf(seen, "phase: Failed, message: no disk"), Failed, "status.phase is Failed: no disk"},
		"Failed, and trying again":   {statusOf("phase: Failed", conditions("Reconciling=True")), Pending, ""},
		"phase Error":                {statusOf("state: ERROR"), Pending, "ERROR"},
		"phase Degraded":             {statusOf(seen, "phase: Degraded"), Pending, "Degraded"},
		"a compound phase":           {statusOf("WidgetClusterStatus: UpdateFailed"), Pending, "UpdateFailed"},
		"a phase in words":           {statusOf("phase: Cluster in healthy state"), Ready, ""},
		"a step that is complete":    {statusOf("phase: ProvisioningComplete"), Ready, ""},
		"a phase of its own":         {statusOf(seen, "phase: Frobbed"), Unknown, "Frobbed"},
		"Ready, but a busy phase":    {statusOf("phase: Upgrading", conditions("Ready=True")), Pending, "Upgrading"},
		"good phase, unhealthy part": {statusOf("phase: Deployed", conditions("ChildrenHealthy=False")), Pending, "ChildrenHealthy"},
		"good phase, optional step":  {statusOf("phase: Ready", conditions("BackupConfigured=False")), Ready, ""},
		"green":                      {statusOf("health: green"), Ready, ""},
		"yellow":                     {statusOf("phase: Ready, health: yellow"), Unknown, "yellow"},
		"red":                        {statusOf("phase: Ready, health: red"), Pending, "red"},
		"a nested phase":             {statusOf("job: {state: PENDING}"), Pending, "status.job.state"},
		"Ready, with a failed part":  {statusOf("tasks: [{state: FAILED}]", conditions("Ready=True")), Unknown, "status.tasks[0].state is FAILED"},
		"a failure of the past":      {statusOf("phase: Ready, lastBackup: {state: Failed}, history: [{phase: Failed}]"), Ready, ""},
		"a flag":                     {statusOf("readyToUse: true"), Ready, ""},
		"a flag that is false":       {statusOf(seen, "healthy: false"), Pending, "healthy"},
		"an error":                   {statusOf(seen, "error: {message: no class}"), Pending, "no class"},
		"an empty error":             {statusOf(seen, "errMsg: '', errors: 0"), Ready, ""},
		"too few replicas":           {"spec: {replicas: 3}, " + statusOf("phase: Running, readyReplicas: 2"), Pending, "2 of 3"},
		"old replicas":               {statusOf(seen, "replicas: 3, readyReplicas: 3, updatedReplicas: 1"), Unknown, "1 updated"},
		"a fraction":                 {statusOf("phase: Running, tasksReady: 9/10"), Pending, "9/10"},

		"suspended before it began": {"spec: {suspend: true}, " + statusOf("observedGeneration: -1"), Unknown, "set spec.suspend to false"},
		"suspended while ready":     {"spec: {suspend: true}, " + is("Ready=True"), Ready, ""},
		"stopped on purpose":        {is("Ready=False reason: Stopped"), Unknown, "switched off"},
		"stopped by accident":       {is("Ready=False reason: ContainerStopped"), Pending, ""},
	} {
		verdict := Judge(t.Context(), nil, at2(t, widget, c.fields), annotation.Options{}, nil)
		assert.Equal(t, c.want, verdict.State, "%s: %s", name, verdict.Message)
		assert.Contains(t, verdict.Message, c.says, name)
	}
}

// withDefinition returns a diagnoser whose server has a CRD for Widget with that version, or forbids CRDs.
func withDefinition(t *testing.T, version string) (*Diagnoser, *kube.Resource) {
	replies := map[string]string{}
	if version != "" {
		replies["/widgets.example.com"] = string(fromYAML(t, "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, "+
			"metadata: {name: widgets.example.com}, spec: {versions: [{name: v1, "+version+"}]}}"))
	}
	return &Diagnoser{Client: serving(t, replies)}, &kube.Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", HasStatus: true}
}

func TestWhatACRDAdds(t *testing.T) {
	schema := func(properties string) string { return "schema: {openAPIV3Schema: {properties: {" + properties + "}}}" }
	column := func(heading, path string) string {
		return "additionalPrinterColumns: [{name: " + heading + ", jsonPath: '" + path + "'}]"
	}
	declared := schema("status: {type: object, properties: {conditions: {}}}")
	readyColumn := column("Ready", `.status.conditions[?(@.type=="Ready")].status`)
	for name, c := range map[string]struct {
		version, fields string
		expectsReport   bool
		want            State
	}{
		"no place for a status":  {schema("spec: {}"), "", false, Inert},
		"a status without room":  {schema("status: {type: object}"), "", false, Inert},
		"room for anything":      {"schema: {openAPIV3Schema: {x-kubernetes-preserve-unknown-fields: true}}", "", false, Unknown},
		"a plain field":          {schema("status: {type: string}"), "", false, Unknown},
		"declared conditions":    {declared, "", true, Unknown},
		"none written yet":       {declared, statusOf("observedGeneration: 2"), true, Unknown},
		"the CRD cannot be read": {"", "", false, Unknown},

		"a column's phase":       {column("Status", ".status.summary.word"), statusOf("summary: {word: Failed}"), true, Failed},
		"a column's good phase":  {column("STATE", ".status.stage"), statusOf("stage: Online"), true, Ready},
		"a column's count":       {column("Ready", ".status.members"), statusOf("phase: Running, members: 1/3"), true, Pending},
		"a column's condition":   {column("Ready", `.status.conditions[?(@.type=="Frobbed")].status`), statusOf(conditions("Frobbed=True")), true, Ready},
		"a column that is empty": {readyColumn, statusOf(conditions("Synced=True")), true, Pending},
		"a column of prose":      {column("Status", ".status.message"), statusOf("phase: Ready, message: retried after it failed"), false, Ready},
		"a column on the spec":   {column("State", ".spec.state"), "spec: {state: Failed}, " + statusOf("phase: Ready"), false, Ready},
		"another column":         {column("Backup", ".status.backup"), statusOf("phase: Ready, backup: Failed"), false, Ready},
	} {
		d, resource := withDefinition(t, c.version)
		verdict := d.Judge(t.Context(), resource, at2(t, widget, c.fields), annotation.Options{})
		assert.Equal(t, c.want, verdict.State, "%s: %s", name, verdict.Message)
		assert.Equal(t, c.expectsReport, d.ExpectsReport(t.Context(), resource), name)
	}
}

func TestKnownKinds(t *testing.T) {
	const rollout, subscription = "argoproj.io/v1 Rollout", "operators.coreos.com/v1 Subscription"
	const elasticsearch = "elasticsearch.k8s.elastic.co/v1 Elasticsearch"
	pausedAt := func(step string) string {
		return "spec: {strategy: {canary: {steps: [{pause: {duration: 1m}}, {pause: {}}]}}}, " +
			statusOf("phase: Paused, pauseConditions: [{reason: CanaryPauseStep}], currentStepIndex: "+step, conditions("Available=True"))
	}
	cases := []struct {
		kind, fields string
		want         State
	}{
		{"monitoring.coreos.com/v1 ServiceMonitor", "", Inert},
		{"networking.istio.io/v1 VirtualService", statusOf("validationMessages: []"), Inert},
		{"monitoring.coreos.com/v1 ServiceMonitor", statusOf("bindings: [{" + conditions("Accepted=False") + "}]"), Pending},
		{"acid.zalan.do/v1 postgresql", statusOf("PostgresClusterStatus: Invalid"), Failed},
		{rollout, statusOf("phase: Degraded"), Failed},
		{rollout, pausedAt("0"), Pending},
		{rollout, pausedAt("1"), Unknown},
		{"argoproj.io/v1 Workflow", statusOf("phase: Running"), Pending},
		{"argoproj.io/v1 Application", "spec: {}, " + statusOf("health: {status: Missing}, sync: {status: OutOfSync}"), Unknown},
		{"argoproj.io/v1 Application", "spec: {syncPolicy: {automated: {}}}, " + statusOf("health: {status: Healthy}, sync: {status: OutOfSync}"), Pending},
		{"apps.kruise.io/v1 CloneSet", "spec: {replicas: 2}, " + statusOf("observedGeneration: 2, updatedReplicas: 2"), Pending},
		{"apps.kruise.io/v1 DaemonSet", statusOf("observedGeneration: 2, desiredNumberScheduled: 1"), Pending},
		{"apps.kruise.io/v1 BroadcastJob", statusOf("phase: running"), Pending},
		{"apps.openshift.io/v1 DeploymentConfig", "spec: {replicas: 0}, " + statusOf(conditions("Available=False", "Progressing=True reason: NewReplicationControllerAvailable")), Ready},
		{"ceph.rook.io/v1 CephCluster", statusOf("ceph: {health: HEALTH_ERR}", conditions("Ready=True")), Pending},
		{"cluster.x-k8s.io/v1 MachineHealthCheck", statusOf("observedGeneration: 2, currentHealthy: 1, expectedMachines: 3"), Pending},
		{"s3.aws.upbound.io/v1 Bucket", "spec: {forProvider: {}}, " + statusOf(conditions("Synced=True")), Pending},
		{elasticsearch, "spec: {nodeSets: [{count: 1}]}, " + statusOf("phase: Ready, health: yellow"), Ready},
		{elasticsearch, "spec: {nodeSets: [{count: 3}]}, " + statusOf("phase: Ready, health: yellow"), Pending},
		{"beat.k8s.elastic.co/v1 Beat", statusOf("health: yellow"), Pending},
		{"external-secrets.io/v1 ClusterExternalSecret", statusOf(conditions("PartiallyReady=True", "Ready=True")), Ready},
		{"flagger.app/v1 Canary", statusOf("phase: Failed"), Pending},
		{"flink.apache.org/v1 FlinkDeployment", statusOf("jobManagerDeploymentStatus: MISSING, jobStatus: {state: SUSPENDED}"), Ready},
		{"gloo.solo.io/v1 Upstream", statusOf("statuses: {a: {state: Accepted}, b: {state: 1}}"), Ready},
		{"gloo.solo.io/v1 Upstream", statusOf("state: 2"), Pending},
		{"grafana.integreatly.org/v1 GrafanaFolder", statusOf("NoMatchingInstances: true"), Pending},
		{"k8s.mariadb.com/v1 SqlJob", statusOf(conditions("Complete=True reason: JobFailed")), Failed},
		{"k8s.mariadb.com/v1 Backup", statusOf(conditions("Complete=False reason: CronJobScheduled")), Unknown},
		{"keda.sh/v1 ScaledObject", statusOf(conditions("Ready=True", "Fallback=True")), Pending},
		{"metrics.keptn.sh/v1 Analysis", statusOf("state: Completed"), Failed},
		{"kubevirt.io/v1 VirtualMachine", "spec: {running: false}, " + statusOf("printableStatus: Stopped", conditions("Ready=False")), Unknown},
		{"minio.min.io/v1 Tenant", statusOf("currentState: Different versions across MinIO Pools"), Pending},
		{"mongodbcommunity.mongodb.com/v1 MongoDBCommunity", statusOf("phase: Failed"), Pending},
		{"operator.victoriametrics.com/v1 VMAgent", statusOf("updateStatus: expanding", conditions("Ready=True")), Pending},
		{subscription, statusOf("state: AtLatestKnown", conditions("InstallPlanMissing=True")), Ready},
		{subscription, statusOf("state: UpgradePending", conditions("InstallPlanPending=True reason: RequiresApproval")), Unknown},
		{"postgresql.cnpg.io/v1 Cluster", statusOf("phase: Waiting for user action"), Unknown},
		{"promoter.argoproj.io/v1 CommitStatus", statusOf("phase: pending", conditions("Ready=True")), Unknown},
		{"sparkoperator.k8s.io/v1 SparkApplication", statusOf("applicationState: {state: FAILED}"), Failed},
		{"tower.ansible.com/v1 AnsibleJob", statusOf("ansibleJobResult: {status: running}"), Pending},
		{"trident.netapp.io/v1 TridentBackendConfig", statusOf("phase: Bound, lastOperationStatus: Failed"), Pending},
		{"work.karmada.io/v1 ResourceBinding", statusOf("aggregatedStatus: [{clusterName: a}]", conditions("FullyApplied=True")), Pending},
	}
	// Each entry must earn its place, by a case that the general rules get wrong.
	needed := map[string]bool{}
	for _, c := range cases {
		live := at2(t, c.kind, c.fields)
		verdict := Judge(t.Context(), nil, live, annotation.Options{}, nil)
		assert.Equal(t, c.want, verdict.State, "%s: %s", live, verdict.Message)
		if byGeneralRules(live, func() statusSchema { return statusSchema{} }).State != c.want {
			needed[knownKindOf(groupAndKind(live)).Kinds[0]] = true
		}
	}
	for _, known := range knownKinds() {
		assert.True(t, needed[known.Kinds[0]], "no case needs the entry for %s", known.Kinds[0])
		assert.Equal(t, known.Held == "", known.Cure == "", known.Kinds)
		for _, pattern := range known.Kinds {
			_, err := path.Match(pattern, "")
			assert.NoError(t, err, pattern)
		}
		for _, expression := range []string{known.Progressing, known.Failed, known.Ready, known.Held} {
			if expression != "" {
				assert.NoError(t, rule.Check(expression), expression)
			}
		}
	}
}

func TestUsersRules(t *testing.T) {
	up := rule.Expressions{Ready: "status.power == 'up'", Failed: "status.power == 'burnt'", Progressing: "status.busy"}
	for name, c := range map[string]struct {
		rule         rule.Expressions
		kind, fields string
		want         State
		says         string
	}{
		"ready":                    {up, widget, statusOf("power: up, phase: Failed"), Ready, "is met"},
		"not ready":                {up, widget, statusOf("power: down", conditions("Ready=True")), Pending, "status.power == 'up'"},
		"failed":                   {up, widget, statusOf("power: burnt", conditions("Ready=False message: smoke")), Failed, "smoke"},
		"progressing comes first":  {up, widget, statusOf("power: burnt, busy: true"), Pending, "status.busy"},
		"no status yet":            {up, widget, "", Pending, "there is no field power"},
		"status of the last spec":  {up, widget, statusOf("power: up, observedGeneration: 1"), Pending, "not seen"},
		"a value of another type":  {up, widget, statusOf("power: up, busy: very"), Pending, "cannot be evaluated"},
		"only failed, not holding": {rule.Expressions{Failed: up.Failed}, widget, statusOf(conditions("Ready=True")), Ready, ""},
		"self":                     {rule.Expressions{Ready: "self.result.ok"}, widget, "result: {ok: true}", Ready, ""},
		"Kubernetes' own kind":     {rule.Expressions{Ready: "has(data.token)"}, "v1 Secret", "", Pending, ""},
	} {
		live := at2(t, c.kind, c.fields)
		group, kind := groupAndKind(live)
		d := &Diagnoser{Rules: rule.Set{
			{Group: group, Kind: rule.AnyKind, Expressions: rule.Expressions{Failed: "true"}}, {Group: group, Kind: kind, Expressions: c.rule},
		}}
		verdict := d.Judge(t.Context(), nil, live, annotation.Options{})
		assert.Equal(t, c.want, verdict.State, "%s: %s", name, verdict.Message)
		assert.Contains(t, verdict.Message, c.says, name)
	}
}

func TestSetbackOutlastsTheGeneration(t *testing.T) {
	d := &Diagnoser{Rules: rule.Set{{Group: "example.com", Kind: "Widget", Expressions: rule.Expressions{Failed: "status.burnt"}}}}
	for _, failure := range []string{"phase: Failed", "burnt: true", conditions("Stalled=True")} {
		before := d.Setback(at2(t, widget, statusOf("observedGeneration: 1", failure)))
		assert.NotEmpty(t, before, failure)
		assert.Equal(t, before, d.Setback(at2(t, widget, statusOf("observedGeneration: 2", failure))), failure)
	}
	assert.Empty(t, d.Setback(at2(t, widget, statusOf("phase: Error"))))
	assert.Empty(t, d.Setback(at2(t, "batch/v1 Job", statusOf(conditions("Failed=True")))), "nothing mends a Job")
}
