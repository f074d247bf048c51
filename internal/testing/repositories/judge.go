package main

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// errNotJudged is for a delivery whose settings the judges have no flag for.
var errNotJudged = errors.New("not judged")

// judgement asks the real tools what each Kustomization, HelmRelease and Application of kx's output delivers. It takes from kx
// only those objects and the ones that they refer to.
type judgement struct {
	trial
	// unit has the objects of the unit that is being judged, and all those of every unit, by kind and name.
	unit []object.JSON
	all  map[string][]object.JSON
}

// judge counts the objects of the judges that kx has too, with the same content. It never runs a judge on what kx has
// skipped, since that may need the network.
func (t trial) judge(skipped map[string]bool) (same share, _ error) {
	units, _, _ := engine.RenderRepository(t.ctx, t.paths, t.input) // lint has listed the errors
	j := judgement{trial: t, all: map[string][]object.JSON{}}
	for _, unit := range units {
		for _, o := range unit.Objects {
			j.all[o.Ref().Kind+"/"+o.Ref().Name] = append(j.all[o.Ref().Kind+"/"+o.Ref().Name], o.JSON())
		}
	}
	for _, unit := range units {
		j.unit = nil
		for _, o := range unit.Objects {
			j.unit = append(j.unit, o.JSON())
		}
		for _, o := range unit.Objects {
			if skipped[o.Ref().String()] {
				continue
			}
			build := j.commandFor(o.JSON())
			if build == nil {
				continue
			}
			if err := j.compare(o.Ref().String(), build, &same); err != nil {
				fmt.Fprintf(os.Stderr, "  no verdict on %s: %.300v\n", o.Ref(), err)
			}
		}
	}
	return same, nil
}

func (j judgement) commandFor(o object.JSON) func() ([]byte, error) {
	switch kind := path.Dir(o.Get("apiVersion").Text()) + "/" + o.Get("kind").Text(); kind {
	case "kustomize.toolkit.fluxcd.io/Kustomization":
		return func() ([]byte, error) { return j.fluxBuild(o) }
	case "helm.toolkit.fluxcd.io/HelmRelease":
		return func() ([]byte, error) { return j.helmRelease(o) }
	case "argoproj.io/Application":
		return func() ([]byte, error) { return j.application(o) }
	}
	return nil
}

func (j judgement) compare(owner string, build func() ([]byte, error), same *share) error {
	theirs, err := objectsOf(build())
	if err != nil {
		return err
	}
	var again []object.JSON
	for i, want := range theirs {
		name := want.Get("kind").Text() + "/" + want.Name()
		if hook := want.Annotation("helm.sh/hook"); want.Name() == "" || hook != "" && !strings.Contains(hook, "install") && !strings.Contains(hook, "upgrade") {
			continue
		}
		same.whole++
		differences := j.differences(want, j.all[name], nil)
		if differences != nil && again == nil { // a second run shows what is generated at random
			if again, err = objectsOf(build()); err != nil {
				return err
			}
		}
		if differences != nil && i < len(again) {
			differences = j.differences(want, j.all[name], object.Diff(want, again[i]))
		}
		if differences == nil {
			same.part++
		} else {
			fmt.Fprintf(os.Stderr, "  differs: %s of %s: %.300s\n", name, owner, strings.Join(differences, ", "))
		}
	}
	return nil
}

// differences returns the fields in which an object differs from the nearest of kx's with its name.
func (judgement) differences(want object.JSON, ours []object.JSON, random []object.Change) []string {
	best := []string{"kx has no such object"}
	for i, have := range ours {
		var fields []string
		for _, change := range object.Diff(want, have) {
			field := fieldpath.Path(change.Path).String()
			switch {
			case field == "metadata.namespace" && change.Before.Text() == "": // the controller fills it in
			case isBookkeeping(change) || slices.ContainsFunc(random, func(r object.Change) bool { return slices.Equal(r.Path, change.Path) }):
			case want.Get("kind").Is("Secret") && strings.Contains(string(have), "kxsealed"): // flux build has its own stand-in
			default:
				fields = append(fields, fmt.Sprintf("%s is %.60s, not %.60s", field, change.After, change.Before))
			}
		}
		if i == 0 || len(fields) < len(best) {
			best = fields
		}
	}
	return best
}

// isBookkeeping finds the labels by which Flux knows its objects.
func isBookkeeping(change object.Change) bool {
	const name, namespace = "kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace"
	last := change.Path[len(change.Path)-1]
	return change.After.Unset() && (last == name || last == namespace || last == "labels" && !change.Before.Delete(name).Delete(namespace).Filled())
}

func objectsOf(stream []byte, err error) (objects []object.JSON, _ error) {
	if err != nil {
		return nil, err
	}
	for document := range strings.SplitSeq("\n"+string(stream), "\n---") {
		data, err := yaml.YAMLToJSON([]byte(document + "\n"))
		if err != nil {
			return nil, err
		}
		body, err := object.Parse(data)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(body.Get("kind").Text(), "List") {
			objects = append(objects, body.Get("items").List()...)
		} else if body.Filled() {
			objects = append(objects, body)
		}
	}
	return objects, nil
}

// find returns the object of the unit that a reference names.
func (j judgement) find(reference, from object.JSON) object.JSON {
	namespace := cmp.Or(reference.Get("namespace").Text(), from.Namespace())
	at := slices.IndexFunc(j.unit, func(o object.JSON) bool {
		return o.Get("kind").Text() == reference.Get("kind").Text() && o.Name() == reference.Get("name").Text() && o.Namespace() == namespace
	})
	if at < 0 {
		return nil
	}
	return j.unit[at]
}

// entries returns the values of a ConfigMap or a Secret, without those that are encrypted.
func entries(o object.JSON) map[string]string {
	values := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range o.Get(field).Members() {
			text := value.Text()
			if o.Get("kind").Is("Secret") && field == "data" {
				decoded, _ := base64.StdEncoding.DecodeString(text)
				text = string(decoded)
			}
			if !value.Is("kxsealed") && text != "kxsealed" {
				values[key.Text()] = text
			}
		}
	}
	return values
}

func (j judgement) write(name string, data []byte) string {
	file := filepath.Join(j.scratch, name)
	_ = os.WriteFile(file, data, 0o600) // the judge reports a file that is missing
	return file
}

var isVariable, variableWithEdit = regexp.MustCompile(`^[_a-zA-Z]\w*$`), regexp.MustCompile(`^([_a-zA-Z]\w*)[/%#^,]`)

// fluxBuild gives flux the variables that it would read from a cluster. One that the repository lacks stands for itself.
func (j judgement) fluxBuild(o object.JSON) ([]byte, error) {
	dir := filepath.Join(".", o.Get("spec", "path").Text())
	if _, err := os.Stat(dir); err != nil || o.Get("spec", "sourceRef", "kind").Is("ExternalArtifact") {
		return nil, errNotJudged
	}
	build := func(o object.JSON) ([]byte, error) {
		file := j.write("kustomization.json", o)
		return output(exec.Command("flux", "build", "kustomization", o.Name(), "-n", cmp.Or(o.Namespace(), "flux-system"), "--dry-run", "--path", dir, "--kustomization-file", file))
	}
	postBuild := o.Get("spec", "postBuild")
	if !postBuild.Get("substituteFrom").Filled() {
		return build(o)
	}
	plain, err := build(o.Delete("spec", "postBuild"))
	if err != nil {
		return nil, err
	}
	variables := map[string]any{"kx_any_variable": ""}
	for _, rest := range strings.Split(string(plain), "${")[1:] {
		if name, _, closed := strings.Cut(rest, "}"); closed && isVariable.MatchString(name) {
			variables[name] = "${" + name + "}"
		} else if name := variableWithEdit.FindStringSubmatch(rest); name != nil {
			variables[name[1]] = "${" + name[1] + "}"
		}
	}
	for _, reference := range postBuild.Get("substituteFrom").Elements() {
		for name, value := range entries(j.find(reference, o)) {
			variables[name] = value
		}
	}
	o, err = o.Set(object.Encode(variables).Merge(object.NewObject(postBuild.Get("substitute").Entries())), "spec", "postBuild", "substitute")
	if err != nil {
		return nil, err
	}
	return build(o)
}
