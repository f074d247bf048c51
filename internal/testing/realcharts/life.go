package main

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
)

// errHelmFails means that a chart's life cannot be judged.
var errHelmFails = errors.New("Helm cannot take the chart through its life") //nolint:staticcheck // a name

// step is one event in a chart's life.
type step struct {
	name, chart string
	// helm and kx are the arguments of each tool.
	helm, kx []string
}

// life takes a chart from an earlier version to this one and back, first with Helm and then with kx.
func (t *trial) life(earlier string) (summary string, _ error) {
	apply := []string{"apply", "--yes", t.wait}
	upgrade := func(chart string) []string { return []string{"upgrade", "--install", t.release, chart} }
	steps := []step{
		{"install", earlier, upgrade(earlier), apply},
		{"upgrade", t.chart, upgrade(t.chart), apply},
		{"rollback", earlier, []string{"rollback", t.release}, []string{"rollback", "--yes", t.wait}},
		{"earlier files again", earlier, upgrade(earlier), apply},
	}
	generated, rendered := map[string]bool{}, map[string]snapshot{}
	for _, chart := range []string{earlier, t.chart} {
		first := t.template(chart)
		fields, err := t.differing(first, t.template(chart))
		if err == nil {
			rendered[chart], err = t.parse(first)
		}
		if err != nil {
			return "", err
		}
		maps.Copy(generated, fields)
	}
	byHelm, err := t.lifeWithHelm(steps)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errHelmFails, err)
	}
	passwords := map[string]string{}
	for i, s := range steps {
		if err := t.writeProject(s.chart); err != nil {
			return "", err
		}
		t.kx(append(s.kx, "--timeout=2m")...)
		t.kx("plan", "--detailed-exitcode")
		byKx, err := t.snapshot(t.ctx)
		if err := errors.Join(t.err, err); err != nil {
			return "", fmt.Errorf("%s: %w", s.name, err)
		}
		// The last step is no change to kx, while Helm runs an upgrade.
		want := byHelm[min(i, 2)]
		if i > 0 {
			// Helm leaves the CRDs of crds/ as it first installed them.
			byKx, want = withoutCRDs(byKx), withoutCRDs(want)
			// Helm never removes a hook that the chart has dropped, and kx prunes it.
			maps.DeleteFunc(want, func(name string, fields map[string]string) bool {
				return fields["metadata.annotations.helm.sh/hook"] != "" && rendered[s.chart][name] == nil
			})
		}
		err = compare(s.name+": kx and Helm differ", byKx, want, func(object, path string) bool { return !generated[object+" "+path] })
		if err := errors.Join(err, notePasswords(passwords, byKx, generated, s.name)); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d and %d objects, %d generated values in Secrets", len(byHelm[0]), len(byHelm[1]), len(passwords)), nil
}

// lifeWithHelm returns the objects after each step, and then removes them.
func (t *trial) lifeWithHelm(steps []step) (snapshots []snapshot, _ error) {
	for _, s := range steps {
		t.helm(append(s.helm, "--timeout=2m")...)
		_, err := t.parse(t.helm("get", "manifest", t.release))
		if err := errors.Join(t.err, err); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		made, err := t.snapshot(t.ctx)
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, made)
	}
	return snapshots, errors.Join(t.retireHelm(t.ctx), t.clear(t.ctx))
}

func withoutCRDs(objects snapshot) snapshot {
	objects = maps.Clone(objects)
	maps.DeleteFunc(objects, func(name string, _ map[string]string) bool {
		return strings.HasPrefix(name, "CustomResourceDefinition ")
	})
	return objects
}

var secretData = regexp.MustCompile(`^Secret \S+ data\.`)

// notePasswords adds the generated fields of Secrets to those seen so far, and fails if one of them has changed.
func notePasswords(seen map[string]string, objects snapshot, generated map[string]bool, step string) error {
	var changed []error
	for object, fields := range objects {
		for path, value := range fields {
			field := object + " " + path
			if !generated[field] || !secretData.MatchString(field) {
				continue
			}
			if before, known := seen[field]; known && before != value {
				changed = append(changed, fmt.Errorf("%s: %s has changed", step, field))
			}
			seen[field] = value
		}
	}
	return errors.Join(changed...)
}
