package main

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// snapshot has the fields of each object, by the object's name and the field's path.
type snapshot map[string]map[string]string

// bookkeeping matches the fields that the server, its controllers, Helm or kx add for their own use.
var bookkeeping = regexp.MustCompile(`^(` + strings.Join([]string{
	`status(\..*)?`,
	`metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields\..*)`,
	`metadata\.annotations\.(meta\.helm\.sh/.*|deployment\.kubernetes\.io/revision|deprecated\.daemonset\.template\.generation)`,
	`metadata\.annotations\.(pv|volume|volume\.beta)\.kubernetes\.io/.*`,
	`metadata\.labels\.(applyset\.kubernetes\.io/part-of|app\.kubernetes\.io/managed-by)`,
	`spec\.(clusterIP|clusterIPs\.\d+|healthCheckNodePort|ports\.\d+\.nodePort|volumeName)`,
	`.*controller-uid`,
}, "|") + `)$`)

// fieldsOf flattens an object. A Secret's stringData counts as its data.
func fieldsOf(object map[string]any) map[string]string {
	fields := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
			if len(value) == 0 && !bookkeeping.MatchString(path[1:]) {
				fields[path[1:]] = "{}"
			}
		case []any:
			for i, element := range value {
				walk(fmt.Sprintf("%s.%d", path, i), element)
			}
		default:
			if key, ok := strings.CutPrefix(path, ".stringData."); ok {
				fields["data."+key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
			} else if !bookkeeping.MatchString(path[1:]) {
				fields[path[1:]] = fmt.Sprint(value)
			}
		}
	}
	walk("", object)
	return fields
}

// differences calls found for each field that differs. The path is empty for an object that one side lacks.
func differences(a, b snapshot, found func(object, path string)) {
	for _, object := range keysOfBoth(a, b) {
		if a[object] == nil || b[object] == nil {
			found(object, "")
			continue
		}
		for _, path := range keysOfBoth(a[object], b[object]) {
			inA, hasA := a[object][path]
			if inB, hasB := b[object][path]; inA != inB || hasA != hasB {
				found(object, path)
			}
		}
	}
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// compare fails for an object that one side lacks, and for a differing field that matters.
func compare(title string, a, b snapshot, matters func(object, path string) bool) error {
	var lines []string
	differences(a, b, func(object, path string) {
		if path == "" {
			lines = append(lines, fmt.Sprintf("%s: present %t and %t", object, a[object] != nil, b[object] != nil))
		} else if matters(object, path) {
			lines = append(lines, fmt.Sprintf("%s %s: %.60q and %.60q", object, path, a[object][path], b[object][path]))
		}
	})
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n%s", title, strings.Join(lines[:min(len(lines), 12)], "\n"))
}

// differing returns the fields in which two of Helm's renderings differ, each as "OBJECT PATH". Those are generated.
func (c *cluster) differing(first, second string) (map[string]bool, error) {
	a, err := c.parse(first)
	if err != nil {
		return nil, err
	}
	b, err := c.parse(second)
	generated := map[string]bool{}
	differences(a, b, func(object, path string) {
		if path != "" {
			generated[object+" "+path] = true
		}
	})
	return generated, err
}
