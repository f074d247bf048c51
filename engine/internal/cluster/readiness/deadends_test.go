package readiness

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/internal/object"
)

func TestWhichPodBlocksAStatefulSet(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	unreadySince := func(clock string) string {
		return conditions("Ready=False reason: ContainersNotReady, lastTransitionTime: '2026-01-01T" + clock + "Z'")
	}
	ready, starting, longUnready := conditions("Ready=True"), unreadySince("11:59:50"), unreadySince("11:00:00")
	const ours = "ownerReferences: [{controller: true, uid: u}]"
	podOf := func(metadata string, ordinal int, revision, status string) object.JSON {
		return fromYAML(t, fmt.Sprintf("{metadata: {name: x-%d, labels: {controller-revision-hash: %s}, %s}, status: {%s}}", ordinal, revision, metadata, status))
	}
	pod := func(ordinal int, revision, status string) object.JSON { return podOf(ours, ordinal, revision, status) }
	type pods = []object.JSON
	for name, c := range map[string]struct {
		spec string
		seen int
		pods pods
		want string
	}{
		"a rollout that was given up":        {"", 2, pods{pod(1, "typo", starting), pod(0, "old", ready)}, "x-1"},
		"a first install that never worked":  {"", 2, pods{pod(0, "old", crashing)}, "x-0"},
		"the lowest goes first":              {"", 2, pods{pod(1, "old", crashing), pod(0, "old", crashing)}, "x-0"},
		"after a new pod that is ready":      {"", 2, pods{pod(0, "new", ready), pod(1, "old", crashing)}, "x-1"},
		"unready for long":                   {"", 2, pods{pod(0, "old", longUnready)}, "x-0"},
		"ordinals that start later":          {"ordinals: {start: 5}", 2, pods{pod(5, "old", crashing)}, "x-5"},
		"an old pod that is just restarting": {"", 2, pods{pod(0, "old", starting), pod(1, "old", crashing)}, ""},
		"all is well":                        {"", 2, pods{pod(0, "old", ready)}, ""},
		"the new revision is the broken one": {"", 2, pods{pod(0, "new", crashing)}, ""},
		"the new revision took the quorum":   {"", 2, pods{pod(0, "old", crashing), pod(1, "new", starting)}, ""},
		"another pod is on its way out":      {"", 2, pods{pod(0, "old", crashing), podOf(ours+", deletionTimestamp: now", 1, "old", ready)}, ""},
		"a pod is yet to be created":         {"", 2, pods{pod(1, "old", crashing)}, ""},
		"somebody else's pod":                {"", 2, pods{podOf("ownerReferences: [{controller: true, uid: other}]", 0, "old", crashing)}, ""},
		"the controller is behind":           {"", 1, pods{pod(0, "old", crashing)}, ""},
		"a pod beyond the replicas":          {"", 2, pods{pod(0, "old", ready), pod(1, "old", ready), pod(2, "old", crashing)}, ""},
		"OnDelete":                           {"updateStrategy: {type: OnDelete}", 2, pods{pod(0, "old", crashing)}, ""},
		"below the partition":                {"updateStrategy: {rollingUpdate: {partition: 1}}", 2, pods{pod(0, "old", crashing), pod(1, "typo", crashing)}, ""},
	} {
		set := at2(t, "apps/v1 StatefulSet", fmt.Sprintf("spec: {replicas: 2, %s}, status: {observedGeneration: %d, currentRevision: old, updateRevision: new}", c.spec, c.seen))
		got := ""
		if blocker := blockerOf(set, c.pods, now); blocker != nil {
			got = blocker.Pod.Name()
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestContainerThatCanNeverStart(t *testing.T) {
	const asRoot = "reason: CreateContainerConfigError, message: container has runAsNonRoot and image will run as root"
	const spec = "containers: [{name: c, image: App}]"
	for name, c := range map[string]struct {
		waiting, template string
		deadEnd           bool
	}{
		"an invalid image":           {"reason: InvalidImageName", spec, true},
		"of an earlier template":     {"reason: InvalidImageName", "containers: [{name: c, image: app}]", false},
		"root":                       {asRoot, spec, true},
		"root, since put right":      {asRoot, spec + ", securityContext: {runAsUser: 1}", false},
		"an image that may yet come": {"reason: ImagePullBackOff", spec, false},
	} {
		pod := podWith("p", spec, "containerStatuses: [{name: c, state: {waiting: {"+c.waiting+"}}}]")
		d := &Diagnoser{Client: serving(t, map[string]string{"/pods": listOf(t, "Pod", pod)})}
		found := d.Diagnose(t.Context(), at2(t, "apps/v1 Deployment", "spec: {selector: {matchLabels: {app: x}}, template: {spec: {"+c.template+"}}}"))
		assert.Equal(t, c.deadEnd, found.DeadEnd != "", name)
		assert.Len(t, found.Cures, 1, name)
	}
}

func TestOnlyARefusalDuringTheWaitIsADeadEnd(t *testing.T) {
	refusal := func(count int, why string) []object.JSON {
		return []object.JSON{fromYAML(t, fmt.Sprintf("{metadata: {name: e}, reason: FailedCreate, count: %d, message: %s}", count, why))}
	}
	deadEnd := func(status string, before, after []object.JSON) bool {
		live := at2(t, "apps/v1 Deployment", statusOf(status))
		var first, second Diagnosis
		first.noteRefusals(live, before, Diagnosis{})
		assert.Empty(t, first.DeadEnd)
		second.noteRefusals(live, after, first)
		return second.DeadEnd != ""
	}
	const insecure, quota = "it violates PodSecurity", "exceeded quota"
	assert.True(t, deadEnd("", refusal(1, insecure), refusal(2, insecure)))
	assert.False(t, deadEnd("", refusal(1, insecure), refusal(1, insecure)), "an old event")
	assert.False(t, deadEnd("", nil, refusal(1, insecure)), "the first reading may have failed")
	assert.False(t, deadEnd("updatedReplicas: 1", refusal(1, insecure), refusal(2, insecure)), "an old ReplicaSet's")
	assert.False(t, deadEnd("", refusal(1, quota), refusal(2, quota)), "other pods may end")
}

func TestClaimOnAReleasedVolume(t *testing.T) {
	for volume, deadEnd := range map[string]bool{
		"spec: {persistentVolumeReclaimPolicy: Retain, claimRef: {uid: gone}}, status: {phase: Released}":  true,
		"spec: {persistentVolumeReclaimPolicy: Retain}, status: {phase: Released}":                         false,
		"spec: {persistentVolumeReclaimPolicy: Recycle, claimRef: {uid: gone}}, status: {phase: Released}": false,
	} {
		d := &Diagnoser{Client: serving(t, map[string]string{"/x": string(at2(t, "v1 PersistentVolume", volume).Delete("metadata", "namespace"))})}
		found := d.Diagnose(t.Context(), at2(t, "v1 PersistentVolumeClaim", "spec: {volumeName: x}"))
		assert.Equal(t, deadEnd, found.DeadEnd != "", volume)
		assert.Equal(t, deadEnd, len(found.Cures) > 0, volume)
	}
}

func TestCuresNameWhatIsMissing(t *testing.T) {
	for cause, want := range map[string]string{
		`container c: CreateContainerConfigError: secret "db" not found`:                    "create the secret db,",
		`container c: CreateContainerConfigError: couldn't find key url in Secret shop/db`:  "add the key url to the Secret shop/db,",
		`error looking up service account shop/web: serviceaccount "web" not found`:         "create the serviceaccount web,",
		`ProvisioningFailed: storageclass.storage.k8s.io "fast" not found`:                  "create the StorageClass fast;",
		`pods "web-1" is forbidden: exceeded quota: small, requested: pods=1, used: pods=1`: "raise the ResourceQuota small,",
		`pods "web-1" is forbidden: failed quota: small: must specify limits.cpu for: web`:  "the ResourceQuota small demands",
		`pods "web-" is forbidden: no PriorityClass with name high was found`:               "create the PriorityClass high,",
	} {
		if found := curesFor([]string{cause, cause}); assert.Len(t, found, 1, cause) {
			assert.Contains(t, found[0], want)
		}
	}
	assert.Empty(t, curesFor([]string{"pod p: container c: CrashLoopBackOff: Error, exit code 1"}), "it may be waiting for a database")
}
