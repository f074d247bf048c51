package plan

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"filippo.io/age"
	"sigs.k8s.io/json"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

const (
	savedKind   = "SavedPlan"
	savedFormat = 1
	ageHeader   = "age-encryption.org/"
)

// ErrHoldsSecrets means that a plan was not saved, since it has Secret values and there is no key.
var ErrHoldsSecrets = errors.New("the plan holds Secret values")

type savedPlan struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Format     int    `json:"format"`
	// Sensitive has the secret values that stand outside of Secrets, so that they stay masked.
	Sensitive []string `json:"sensitive,omitempty"`
	// Destroy stands for ModeDelete. The draft's rollbackTo stands for ModeRollback.
	Destroy bool `json:"destroy,omitempty"`
	*Plan
}

// bodies returns all the manifests that the plan holds.
func (p *Plan) bodies() (bodies []object.JSON) {
	for _, step := range p.Steps {
		bodies = append(bodies, object.JSON(step.Body))
	}
	if p.Draft != nil {
		for _, hook := range p.Draft.Reserve {
			bodies = append(bodies, object.JSON(hook.Body))
		}
	}
	return bodies
}

// holdsSecrets reports whether the plan has a Secret's data, or anywhere else a value that it masks.
func (p *Plan) holdsSecrets() bool {
	if slices.ContainsFunc(p.Charts, func(chart installation.Chart) bool { return chart.Sensitive && len(chart.Memory)+len(chart.Values) > 0 }) {
		return true
	}
	return slices.ContainsFunc(p.bodies(), func(body object.JSON) bool {
		hasData := len(body.Query("data").Map()) > 0 || len(body.Query("stringData").Map()) > 0
		return body.Query("kind").Str == "Secret" && body.Query("apiVersion").Str == "v1" && hasData || p.Secrets.Shows(body)
	})
}

// Save returns the plan as a file's content, encrypted if there is a key: an age identity or recipient, or else a
// passphrase.
func (p *Plan) Save(key string, allowPlaintext bool) ([]byte, error) {
	if p.Cluster == (kube.Identity{}) {
		return nil, errors.New("a plan made offline cannot be saved, since it belongs to no cluster")
	}
	if key == "" && !allowPlaintext && p.holdsSecrets() {
		return nil, ErrHoldsSecrets
	}
	saved := savedPlan{APIVersion: "kx/v1", Kind: savedKind, Format: savedFormat, Destroy: p.Mode == ModeDelete}
	// A value that reaches the objects only in another form still stands as it is among its chart's values.
	holders := p.bodies()
	for _, chart := range p.Charts {
		holders = append(holders, object.JSON(chart.Values))
	}
	saved.Sensitive = p.Secrets.SensitiveIn(holders...)
	p = p.Copy()
	for _, step := range p.Steps {
		step.Reason, step.Seen = p.Secrets.Text(step.Reason), step.Found()
		if p.Draft != nil && step.Writes() {
			step.Seal = step.seal()
		}
	}
	saved.Plan = p
	content := object.Encode(saved)
	if key == "" {
		return append(content, '\n'), nil
	}
	recipients, err := recipientsOf(strings.TrimSpace(key))
	if err != nil {
		return nil, fmt.Errorf("the plan key: %w", err)
	}
	var encrypted bytes.Buffer
	writer, err := age.Encrypt(&encrypted, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(content)
	err = errors.Join(err, writer.Close())
	return encrypted.Bytes(), err
}

// Load reads what Save wrote.
func Load(content []byte, key string) (*Plan, error) {
	if bytes.HasPrefix(content, []byte(ageHeader)) {
		var err error
		if content, err = decrypt(content, key); err != nil {
			return nil, err
		}
	}
	header := object.JSON(content)
	if header.Query("kind").Str != savedKind {
		return nil, errors.New("it is not a saved plan; Plan.Save writes one")
	}
	if format := header.Query("format").Int(); format != savedFormat {
		return nil, fmt.Errorf("it has format %d and this kx reads format %d; use a newer kx", format, savedFormat)
	}
	p := &Plan{Secrets: new(secret.Set)}
	saved := savedPlan{Plan: p}
	// A key that this kx does not know may forbid or order something, so it must not be passed over.
	unknown, err := json.UnmarshalStrict(content, &saved, json.DisallowUnknownFields)
	if len(unknown) > 0 {
		return nil, fmt.Errorf("it was saved by a newer kx, or edited (%w); apply it with the kx that saved it, or plan again", unknown[0])
	}
	if saved.Destroy {
		p.Mode = ModeDelete
	} else if p.Draft != nil && p.Draft.RollbackTo > 0 {
		p.Mode = ModeRollback
	}
	for _, value := range saved.Sensitive {
		p.Secrets.AddSensitive(value)
	}
	if err == nil {
		err = p.restore()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged (%w); plan again", err)
	}
	return p, nil
}

// restore rebuilds what is not stored, and checks what apply takes for granted.
func (p *Plan) restore() error {
	for i, step := range p.Steps {
		if step == nil {
			return fmt.Errorf("step %d is empty", i)
		}
		earlier := slices.Clone(step.Feeds)
		for _, edge := range step.After {
			earlier = append(earlier, edge.Step)
		}
		options, problems := annotation.Parse(annotation.Of(step.Body))
		step.Options = options.ForKind(step.ID(), step.IsHook)
		hasBody := object.JSON(step.Body).Query("metadata").IsObject()
		if slices.ContainsFunc(earlier, func(j int) bool {
			return j < 0 || j >= i || p.Steps[j].Role == RoleRemoval || p.Steps[j].Role == RoleTest
		}) ||
			slices.ContainsFunc(step.Behind, func(j int) bool { return j < 0 || j >= len(p.Steps) }) ||
			len(problems) > 0 || len(options.Mutations) != len(step.Feeds) || step.IsHook && options.Hook == nil ||
			hasBody != (step.Role == RoleObject || step.Role == RoleTest) || step.Role == RoleTest && !step.IsHook || step.Resource == nil && step.Action != "" && step.Action != Deferred && !step.Dormant ||
			!step.isAsShown() {
			return fmt.Errorf("step %d is inconsistent", i)
		}
	}
	for _, body := range p.bodies() {
		if body.Query("kind").Str == "Secret" {
			p.Secrets.AddObject(body.Map())
		}
	}
	for _, step := range p.Steps {
		if step.Role == RoleObject && step.Entry.Hidden != "" {
			p.Secrets.RestoreFields(object.JSON(step.Body), step.Entry.Hidden)
		}
	}
	p.showEdits()
	for _, output := range p.Outputs {
		if output.Step < 0 || output.Step >= len(p.Steps) {
			return fmt.Errorf("output %q reads no step", output.Name)
		}
	}
	return nil
}
