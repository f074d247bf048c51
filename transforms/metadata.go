package transforms

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kx-engine/kx/internal/builtin"
	"github.com/kx-engine/kx/internal/glob"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

func newSetLabels(config builtin.Config) (builtin.Transform, error) {
	for key, value := range config.With.Members() {
		if len(validation.IsValidLabelValue(value.Text())) > 0 {
			return nil, builtin.KeyErrorf(key.Text(),
				`a label's value has at most 63 letters, digits, "-", "_" and ".", and starts and ends with a letter or digit`)
		}
	}
	return setPairs(config, "labels")
}

func newSetAnnotations(config builtin.Config) (builtin.Transform, error) {
	return setPairs(config, "annotations")
}

func setPairs(config builtin.Config, field string) (builtin.Transform, error) {
	if !config.With.Filled() {
		return nil, errors.New("it needs at least one key and value")
	}
	for key, value := range config.With.Members() {
		if value.Type() != object.String {
			return nil, builtin.KeyErrorf(key.Text(), `expected a string, not %s; write "" for an empty one, and use remove-field to remove it`, value.Type())
		}
		name := key.Text()
		if field == "annotations" {
			name = strings.ToLower(name) // as the API server does
		}
		if len(validation.IsQualifiedName(name)) > 0 {
			return nil, builtin.KeyErrorf(key.Text(), "not a valid key; it should look like team or example.com/team")
		}
	}
	return builtin.Each(func(o builtin.Object, _ builtin.Reporter) (object.JSON, error) {
		pairs := o.Metadata.Field(field)
		if !pairs.Unset() && pairs.Type() != object.Mapping {
			return nil, fmt.Errorf("metadata.%s is %s, not a mapping", field, pairs.Type())
		}
		return o.Body.Set(pairs.Merge(config.With), "metadata", field)
	}), nil
}

// objectCopies are the annotations in which tools keep a copy of the object, or a digest of that copy.
var objectCopies = []string{
	"kubectl.kubernetes.io/last-applied-configuration",
	"kapp.k14s.io/original",
	"kapp.k14s.io/original-diff-md5",
	"objectset.rio.cattle.io/applied",
	"banzaicloud.com/last-applied",
}

// maxAnnotations is the API server's limit on an object's keys and values together.
const maxAnnotations = 256 << 10

func newTrimAnnotations(config builtin.Config) (builtin.Transform, error) {
	patterns, err := texts(config, "patterns")
	if err != nil {
		return nil, err
	}
	patterns = strings.Fields(strings.ReplaceAll(strings.Join(patterns, " "), ",", " ")) // no key holds a comma
	for _, pattern := range patterns {
		if err := glob.Check(pattern); err != nil {
			return nil, builtin.KeyErrorf("patterns", "%v", err)
		}
	}
	return builtin.Each(func(o builtin.Object, report builtin.Reporter) (object.JSON, error) {
		return trimAnnotations(o, patterns, report), nil
	}), nil
}

func trimAnnotations(o builtin.Object, patterns []string, report builtin.Reporter) object.JSON {
	body, kept := o.Body, o.Metadata.Field("annotations")
	for key := range kept.Members() {
		if name := key.Text(); isObjectCopy(key) || glob.MatchAny(patterns, name) {
			report.Info("annotation-trimmed", annotationPath(name), "trim-annotations removed this annotation")
			body, kept = body.Delete(annotationPath(name)...), kept.Delete(name)
			if !kept.Filled() {
				body = body.Delete("metadata", "annotations")
			}
		}
	}
	if len(kept) > maxAnnotations {
		checkAnnotationSize(kept, report)
	}
	return body
}

func isObjectCopy(key object.JSON) bool {
	for _, name := range objectCopies {
		if key.Is(name) {
			return true
		}
	}
	return false
}

func annotationPath(key string) fieldpath.Path { return fieldpath.Path{"metadata", "annotations", key} }

func checkAnnotationSize(annotations object.JSON, report builtin.Reporter) {
	var total, largestSize int
	var largest string
	for key, value := range annotations.Members() {
		size := len(key.Text()) + len(value.Text())
		total += size
		if size > largestSize {
			largest, largestSize = key.Text(), size
		}
	}
	if total > maxAnnotations {
		report.Error("annotations-too-large", annotationPath(largest), fmt.Sprintf(
			"the annotations take %d bytes, over the server's limit of 256 KiB, and the largest is %s with %d; "+
				"shorten it, or remove it with Input.Transforms trim-annotations,patterns=%[2]s", total, largest, largestSize))
	}
}
