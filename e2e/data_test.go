package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// anchor stays in the input while a test replaces all else, which would otherwise look like another project.
var anchor = serviceAccount("anchor")

// database is a StatefulSet whose claim was set up with a generated password.
func database(retention string) []string {
	return []string{
		secret("db", "password: '{{ randAlphaNum 20 }}'"),
		with(with(deployment("db"), container("image: 'db:1', envFrom: [{secretRef: {name: db}}]")), `{kind: StatefulSet, spec: {
			persistentVolumeClaimRetentionPolicy: {whenDeleted: `+retention+`},
			volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`),
	}
}

func TestDatabaseComesBackWithItsVolumeAndPassword(t *testing.T) {
	t.Parallel()
	for _, retention := range []string{"Retain", "Delete"} {
		t.Run(retention, func(t *testing.T) {
			s := begin(t)
			s.cp.NeedControllers(t)
			if retention == "Delete" && s.minorVersion() < 27 {
				t.Skip("a StatefulSet deletes its claims only from Kubernetes 1.27 on")
			}
			const volume = "PersistentVolumeClaim/data-db-0"
			s.chart(database(retention)...)
			s.apply()
			if retention == "Delete" {
				s.awaitField(volume, "metadata.ownerReferences.0.kind", "StatefulSet")
			}
			uid, password := s.uid(volume), s.field("Secret/db", "data.password")

			s.uninstall().ok().reports("kept " + volume).reports("kept Secret/db")
			s.awaitGone("Pod/db-0")
			s.byName("status").ok().says("kept", "data-db-0")
			s.remove("Secret/db")
			s.apply()
			assert.Equal(t, uid, s.uid(volume))
			s.expect("Secret/db", "data.password", password)
			s.settled()

			s.uninstall().ok()
			s.awaitGone("Pod/db-0")
			s.uninstall("--allow-cascade=sts/db").ok()
			s.absent(volume)
			assert.Empty(t, s.names("Secret"))
		})
	}
}

func TestRenamedSourceDoesNotBecomeAnotherRelease(t *testing.T) {
	s := begin(t)
	s.chart(configMap("shared"), configMap("{{ .Release.Name }}-settings"))
	s.apply()
	s.project("sources: [{name: renamed, helm: {chart: ./chart}}]")
	s.tryApply().fails("release: app", "--force-prune")
	s.absent("ConfigMap/renamed-settings")
	s.project("sources: [{name: renamed, helm: {chart: ./chart, release: app}}]")
	s.settled()
}

func TestHelmTakesOverAnOrphanedChartWithNoRestart(t *testing.T) {
	s := begin(t)
	s.cp.NeedControllers(t)
	s.chart(deployment("web"), configMap("settings", "a: one", "b: two"))
	s.apply()
	pods := s.names("Pod")
	s.uninstall("--orphan").ok()
	assert.Empty(t, s.names("Secret"))

	s.helm("install", "app", "./chart", "--take-ownership", "--no-hooks")
	s.eventually("the Deployment's controller to see it", func() bool {
		return s.field("Deployment/web", "status.observedGeneration") == s.field("Deployment/web", "metadata.generation")
	})
	assert.Equal(t, pods, s.names("Pod"))

	s.chart(deployment("web"), configMap("settings", "a: new"))
	s.helm("upgrade", "app", "./chart")
	assert.JSONEq(t, `{"a": "new"}`, s.field("ConfigMap/settings", "data"))
}
