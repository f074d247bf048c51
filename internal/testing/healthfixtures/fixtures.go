package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kx-engine/kx/internal/object/kinds"
)

// fixture is an object, and Argo CD's verdict on it.
type fixture struct {
	// group is that of the fixture's folder, which may stand for all of its subgroups.
	group, path, verdict string
	object               *unstructured.Unstructured
}

// skipCounts says why fixtures were left out.
type skipCounts struct{ noStatus, builtin, notAnObject int }

func (s skipCounts) String() string {
	return fmt.Sprintf("%d without a status, %d of Kubernetes' own kinds, %d without an API group or a kind", s.noStatus, s.builtin, s.notAnObject)
}

func readFixtures(root string) (fixtures []fixture, skipped skipCounts, err error) {
	folder := os.DirFS(root)
	err = fs.WalkDir(folder, ".", func(index string, _ fs.DirEntry, err error) error {
		if err != nil || path.Base(index) != "health_test.yaml" {
			return err
		}
		var listed struct {
			Tests []struct {
				InputPath    string
				HealthStatus struct{ Status string }
			}
		}
		if err := decodeFile(folder, index, &listed); err != nil {
			return err
		}
		group, _, _ := strings.Cut(strings.TrimPrefix(index, "_."), "/")
		for _, test := range listed.Tests {
			f := fixture{group, path.Join(path.Dir(index), test.InputPath), strings.ToLower(test.HealthStatus.Status), &unstructured.Unstructured{}}
			if err := decodeFile(folder, f.path, &f.object.Object); err != nil {
				return err
			}
			status, _ := f.object.Object["status"].(map[string]any)
			switch kind := f.object.GroupVersionKind(); {
			case len(status) == 0:
				skipped.noStatus++
			case kind.Group == "" || kind.Kind == "":
				skipped.notAnObject++
			case kinds.BuiltinGroup(kind.Group):
				skipped.builtin++ // the server would not store the fixture's status
			default:
				f.renew(len(fixtures))
				fixtures = append(fixtures, f)
			}
		}
		return nil
	})
	if err == nil && len(fixtures) == 0 {
		err = fmt.Errorf("%s has no health_test.yaml with fixtures", root)
	}
	return fixtures, skipped, err
}

func decodeFile(folder fs.FS, name string, into any) error {
	data, err := fs.ReadFile(folder, name)
	if err != nil {
		return err
	}
	if err := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)).Decode(into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// renew makes the object one that can be created. The server starts it at generation 1, so each observedGeneration
// moves along, and a status that was behind stays behind.
func (f fixture) renew(number int) {
	generation, _, _ := unstructured.NestedFloat64(f.object.Object, "metadata", "generation")
	f.object.Object["metadata"] = map[string]any{"name": fmt.Sprint("fixture-", number), "namespace": "default"}
	// One version for each kind keeps the CRDs simple. Nothing converts between them anyway.
	f.object.SetAPIVersion(f.object.GroupVersionKind().Group + "/v1")
	if generation > 1 {
		shiftObserved(f.object.Object["status"], 1-generation)
	}
}

func shiftObserved(value any, by float64) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			shiftObserved(element, by)
		}
	case map[string]any:
		for _, member := range value {
			shiftObserved(member, by)
		}
		switch observed := value["observedGeneration"].(type) {
		case float64:
			value["observedGeneration"] = observed + by
		case string:
			if number, err := strconv.Atoi(observed); err == nil {
				value["observedGeneration"] = strconv.Itoa(number + int(by))
			}
		}
	}
}
