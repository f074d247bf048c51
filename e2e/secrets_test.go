package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

const (
	password    = "hunter2-zebra-quartz"
	oldPassword = "swordfish-yak-basalt"
)

// hides expects the values on neither stream, plain or in base64.
func (r result) hides(values ...string) result {
	r.s.Helper()
	for _, value := range values {
		r.omits(value, encoded(value))
	}
	return r
}

// hiddenInPlans looks at every form of the plan, and at an apply that shows it.
func (s *scene) hiddenInPlans(flags []string, values ...string) {
	s.Helper()
	for _, command := range [][]string{{"plan"}, {"plan", "-o", "json"}, {"plan", "-o", "markdown"}, {"plan", "-o", "html"}, {"apply", "--yes"}} {
		s.kx(append(command, flags...)...).ok().hides(values...)
	}
}

func TestSecretValuesAreMaskedButTheirKeysShow(t *testing.T) {
	s := begin(t)
	s.manifests(secret("db", "password: "+oldPassword, "pin: '7'", "stays: same-as-before"))
	s.hiddenInPlans(nil, oldPassword)

	s.manifests(secret("db", "password: "+password, "pin: '8'", "stays: same-as-before"))
	p := s.plan()
	p.omits("data.stays")
	pin := p.diff("Secret/db", "data.pin")
	assert.NotContains(t, []any{"7", "8", encoded("7"), encoded("8")}, pin.Before, "short values too")
	assert.NotContains(t, []any{"7", "8", encoded("7"), encoded("8")}, pin.After)
	s.hiddenInPlans(nil, password, oldPassword)
	s.expect("Secret/db", "data.password", encoded(password))

	// The value is now in the cluster only.
	s.manifests(secret("db", "pin: '8'"), secret("other", "password: "+oldPassword))
	s.hiddenInPlans(nil, password)
	s.manifests(secret("db", "pin: '8'"), configMap("a"))
	s.kx("status", "-o", "json").hides(oldPassword)
	s.kx("delete", "--dry-run").ok().hides(oldPassword)
	s.hiddenInPlans(nil, oldPassword)
}

func TestSecretInALastAppliedAnnotationIsMasked(t *testing.T) {
	s := begin(t)
	s.manifests(secret("db", "password: "+oldPassword))
	s.kubectl("apply", "-n", "$NS", "-f", "app.yaml").ok()
	// Now the first value is in the annotation alone.
	s.edit("Secret/db", "data: {password: "+encoded("rotated-by-hand")+"}")
	s.manifests(secret("db", "password: "+password))
	s.kx("plan").fails("outsider").hides(password, oldPassword, "rotated-by-hand")
	s.hiddenInPlans([]string{"--force-conflicts", "--adopt"}, password, oldPassword, "rotated-by-hand")
	assert.NotContains(t, s.get("Secret/db").Raw, oldPassword)
}

func TestSecretValuesAreMaskedInErrors(t *testing.T) {
	t.Parallel()
	db := secret("db", "password: "+password)
	for name, documents := range map[string][]string{
		"quoted by a webhook":     {with(db, denied)},
		"not base64":              {document("v1", "Secret", "db", "data: {password: "+password+"}")},
		"in a list by mistake":    {secret("db", "password: ["+password+"]")},
		"under a misspelt field":  {document("v1", "Secret", "db", "stringdata: {password: "+password+"}")},
		"in a differing repeat":   {db, secret("db", "password: "+oldPassword)},
		"quoted for another kind": {db, with(configMap("a"), "metadata: {labels: {leak: '"+password+" !'}}")},
		"on a line that is broken": {
			"apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  password: " + password + ": x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			s.guarded()
			s.manifests(documents...)
			s.kx("plan").fails().hides(password, oldPassword)
			s.tryApply().fails().hides(password, oldPassword)
			s.kx("lint").hides(password, oldPassword)
		})
	}
}

func TestSecretValuesAreMaskedInATransformsLog(t *testing.T) {
	s := begin(t)
	s.write("noisy.star", "def transform(obj):\n    print(obj)\n    warn('saw ' + str(obj))")
	s.manifests(secret("db", "password: "+password))
	s.apply("-t", "noisy.star").says("saw").hides(password)
}

func TestValueFromASecretStaysMaskedWhereItLands(t *testing.T) {
	s := begin(t)
	s.create(secret("theirs", "password: "+oldPassword))
	s.project("sources: [{name: app, path: app.yaml}]",
		"outputs: {leak: {from: {kind: ConfigMap, namespace: $NS, name: copy}, jsonpath: '{.data.v}'}}")
	copied := filled(configMap("copy", "v: placeholder"), "$.data.v", "{kind: Secret, name: theirs}", "$.data.password")
	s.manifests(copied)
	s.hiddenInPlans(nil, oldPassword)
	s.expect("ConfigMap/copy", "data.v", encoded(oldPassword))

	// The first value is now in the ConfigMap alone.
	s.edit("Secret/theirs", "data: {password: "+encoded(password)+"}")
	if r := s.kx("plan", "--out", "saved.plan"); r.code != 0 {
		r.fails("KX_PLAN_KEY")
	} else {
		// With no key, it may be saved only if it holds neither value.
		saved := result{s: s, command: "cat saved.plan", stdout: s.read("saved.plan")}
		saved.says("placeholder").hides(password, oldPassword)
	}
	s.hiddenInPlans(nil, password, oldPassword)
	s.apply().hides(password)
	s.kx("output").ok().hides(password)
	s.kx("output", "-o", "json").ok().hides(password)

	s.manifests(configMap("copy", "v: public"))
	s.hiddenInPlans(nil, password)
}

func TestSecretValueIsMaskedInATimeout(t *testing.T) {
	s := begin(t)
	s.manifests(annotated(secret("db"), "kx/wait-for", "jsonpath={.data.token}=never"))
	run := s.startApply(shortTimeout)
	run.untilEvent("applied", "Secret/db")
	s.edit("Secret/db", "data: {token: "+encoded(password)+"}")
	run.wait().fails("token").hides(password)
	s.kx("status").hides(password)
}

func TestSecretValueIsMaskedWhereverTheInputRepeatsIt(t *testing.T) {
	s := begin(t)
	release := func(value string) {
		s.manifests(secret("db", "password: "+value), configMap("dsn", "url: 'postgres://app:"+value+"@db/shop'"))
	}
	release(oldPassword)
	s.apply()
	release(password)
	s.hiddenInPlans(nil, password, oldPassword)
}

func TestSecretThatIsReplacedStaysMasked(t *testing.T) {
	s := begin(t)
	s.install(with(secret("db", "password: "+oldPassword), "immutable: true"))
	s.manifests(with(secret("db", "password: "+password), "immutable: true"))
	s.kx("plan").fails("immutable").hides(password, oldPassword)
	s.hiddenInPlans([]string{"--replace-immutable"}, password, oldPassword)
}

func TestSavedPlanThatPrunesASecretDoesNotHoldIt(t *testing.T) {
	s := begin(t)
	s.install(secret("db", "password: "+password), configMap("readable"))
	s.manifests(configMap("readable"))
	s.kx("plan", "--out", "saved.plan").ok()
	result{s: s, command: "cat saved.plan", stdout: s.read("saved.plan")}.says("readable").hides(password)
}

func TestOutputThatContainsASecretsValueIsSensitive(t *testing.T) {
	s := begin(t)
	s.project("sources: [{name: app, path: app.yaml}]",
		"outputs: {dsn: {from: {kind: ConfigMap, namespace: $NS, name: dsn}, jsonpath: '{.data.url}'}}")
	s.manifests(secret("db", "password: "+password), configMap("dsn", "url: 'postgres://app:"+password+"@db/shop'"))
	s.hiddenInPlans(nil, password)
	s.apply().hides(password)
	s.kx("output", "dsn").fails("holds a secret").hides(password)
	s.kx("output", "-o", "json").ok().says(`"sensitive": true`).omits(`"value"`).hides(password)
}

// If what kx stores is the same for two passwords, nobody can test guesses against it.
func TestNoStoredHashCoversASecretValue(t *testing.T) {
	s := begin(t)
	stored := func(value string) []string {
		s.install(secret("db", "password: "+value), configMap("stays"),
			filled(configMap("copy", "v: placeholder"), "$.data.v", "{kind: Secret, name: db}", "$.data.password"))
		s.expect("ConfigMap/copy", "data.v", encoded(value))
		// This plan has both objects' entries and fingerprints, and no body of theirs.
		s.manifests(configMap("stays"))
		s.kx("plan", "--out", "saved.plan").ok()
		saved := gjson.Parse(s.read("saved.plan"))
		assert.Len(t, saved.Get("steps.#.entry.owned").Array(), 3)
		return []string{saved.Get("steps.#.entry").Raw, saved.Get(`steps.#(object.name=="copy").seen`).Str}
	}
	assert.Equal(t, stored(oldPassword), stored(password))
}

func TestChangeToAValueThatIsNotHashedIsFound(t *testing.T) {
	s := begin(t)
	copied := filled(configMap("copy", "v: placeholder"), "$.data.v", "{kind: Secret, name: db}", "$.data.password")
	s.install(secret("db", "password: "+oldPassword), copied)
	s.manifests(secret("db", "password: "+password), copied)
	s.plan().is("update Secret/db", "update ConfigMap/copy")

	s.kx("plan", "--out", "saved.plan", "--allow-plaintext-secrets").ok()
	s.edit("ConfigMap/copy", "data: {v: by-hand}")
	s.tryApply("--plan", "saved.plan").fails("stale", "copy")
}
