package transforms

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/images"
)

type setImage struct{ name, newName, newTag, digest, registry string }

func newSetImage(config builtin.Config) (builtin.Transform, error) {
	var s setImage
	for _, setting := range []struct {
		key           string
		value         *string
		form, example string
	}{
		{"name", &s.name, `^([^@\s]*/)?[^:@/\s]+$`, "nginx or ghcr.io/acme/*, with no tag"},
		{"newName", &s.newName, `^([\w.:/-]*/)?[\w.-]+$`, "ghcr.io/acme/web, with the tag in newTag"},
		{"newTag", &s.newTag, `^\w[\w.-]{0,127}$`, "v1.2.3"},
		{"digest", &s.digest, `^[a-z0-9]+:[[:xdigit:]]+$`, "sha256:9f2c..."},
		{"registry", &s.registry, `^[\w.-]+(:\d+)?(/[\w.-]+)*/?$`, "mirror.example.com or mirror.example.com:5000/cache"},
	} {
		var err error
		if *setting.value, err = text(config, setting.key); err != nil {
			return nil, err
		}
		if *setting.value != "" && !regexp.MustCompile(setting.form).MatchString(*setting.value) {
			return nil, builtin.KeyErrorf(setting.key, "%q should look like %s", *setting.value, setting.example)
		}
	}
	if err := glob.Check(s.name); err != nil {
		return nil, builtin.KeyErrorf("name", "%v", err)
	}
	if s == (setImage{name: s.name}) {
		return nil, errors.New("it needs one of newName, newTag, digest and registry")
	}
	s.registry = strings.TrimSuffix(s.registry, "/")
	return builtin.Each(s.edit), nil
}

func (s setImage) edit(o builtin.Object, _ builtin.Reporter) (object.JSON, error) {
	// One name or tag for every image is meant for a workload's own, and would ruin those that an operator starts.
	directOnly := s.name == "" && s != setImage{registry: s.registry}
	var mentions []images.Mention
	// Whoever names one image in full has said that it is one.
	exact := s.name != "" && !strings.ContainsAny(s.name, "*?[")
	images.EachPossible(o.Group, o.Kind, o.Body, func(m images.Mention) {
		if m.Direct || !directOnly && (exact || !m.Doubtful) {
			mentions = append(mentions, m)
		}
	})
	if mentions == nil {
		return o.Body, nil
	}
	var out object.JSON
	done := 0
	for len(mentions) > 0 {
		value := mentions[0].Value
		start, old, text, end := o.Body.Offset(value), value.Text(), "", 0
		for ; len(mentions) > 0 && o.Body.Offset(mentions[0].Value) == start; mentions = mentions[1:] {
			text, end = text+old[end:mentions[0].Start]+s.rewrite(mentions[0].Image()), mentions[0].End
		}
		out, done = object.AppendString(append(out, o.Body[done:start]...), text+old[end:]), start+len(value)
	}
	return append(out, o.Body[done:]...), nil
}

func (s setImage) rewrite(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	tag := ""
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name, tag = name[:colon], name[colon+1:]
	}
	if !s.matches(name) {
		return image
	}
	name = cmp.Or(s.newName, name)
	if s.registry != "" && !strings.HasPrefix(name, s.registry+"/") {
		_, repository := splitRegistry(name)
		name = s.registry + "/" + repository
	}
	// An old digest would override a new tag, and an old tag would misdescribe a new digest.
	if s.newTag != "" || s.digest != "" {
		tag, digest = s.newTag, s.digest
	}
	if tag != "" {
		name += ":" + tag
	}
	if digest != "" {
		name += "@" + digest
	}
	return name
}

const dockerHub = "docker.io"

// matches takes nginx, docker.io/nginx and docker.io/library/nginx for the same image.
func (s setImage) matches(name string) bool {
	if s.name == "" || glob.Match(s.name, name) {
		return true
	}
	registry, repository := splitRegistry(name)
	short := strings.TrimPrefix(repository, "library/")
	return registry == dockerHub &&
		(glob.Match(s.name, short) || glob.Match(s.name, dockerHub+"/"+short) || glob.Match(s.name, dockerHub+"/"+repository))
}

func splitRegistry(name string) (registry, repository string) {
	registry, repository, found := strings.Cut(name, "/")
	if !found || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		registry, repository = dockerHub, name
	}
	if registry == "index."+dockerHub {
		registry = dockerHub
	}
	if registry == dockerHub && !strings.Contains(repository, "/") {
		repository = "library/" + repository
	}
	return registry, repository
}
