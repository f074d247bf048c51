package origin

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// RuleUnknownValue is the rule of a value that a chart has no use for.
const RuleUnknownValue = "unknown-value"

// Effort says how much a search for unused values may cost.
type Effort int

const (
	// Quick renders nothing unless a value looks like a mistake.
	Quick Effort = iota
	// Thorough tries every value that the chart does not declare.
	Thorough
	// Skip does not search.
	Skip
)

// Unused warns of each of the user's values that changes nothing, and that the chart does not declare. One that it does
// declare belongs to a feature that is off, or repeats the default. The messages never quote a value.
func (c *Chart) Unused(ctx context.Context, effort Effort) (findings manifest.Findings) {
	if len(c.Given) == 0 || effort == Skip {
		return nil
	}
	declared := declarationsOf(c.Helm)
	paths := c.unusedPaths(ctx, declared, effort)
	if len(paths) == 0 {
		return nil
	}
	values := c.userValues()
	for _, path := range paths {
		for _, place := range slices.Backward(values.places(path)) {
			if !values.definesAnchor(place.Position) {
				findings = append(findings, manifest.Finding{
					Rule: RuleUnknownValue, Severity: manifest.Warning, Position: place.Editable(), Message: declared.complaint(path),
				})
			}
		}
	}
	return findings
}

// unusedPaths returns the outermost undeclared paths at which nothing has an effect.
func (c *Chart) unusedPaths(ctx context.Context, declared *declarations, effort Effort) []fieldpath.Path {
	all, b := settingsOf(c.Given), c.bench()
	suspects, _ := split(all, func(s setting) bool {
		found := declared.standingOf(s.path)
		switch {
		case found.depth == len(s.path):
			return declared.wantsMapping(s)
		case effort == Quick:
			return len(found.keys) > 0 && !c.Rendered.shows(s)
		}
		return true
	})
	idle := map[string]bool{}
	for _, m := range b.idle(ctx, mark(suspects)) {
		idle[m.path.String()] = true
	}
	// busy has every path that leads to a setting which is not idle. read has the mappings in which the chart reads a
	// key other than a switch.
	busy, read := map[string]bool{}, map[string]bool{}
	for _, s := range all {
		for depth := 1; depth <= len(s.path) && !idle[s.path.String()]; depth++ {
			busy[s.path[:depth].String()] = true
		}
	}
	for _, s := range suspects {
		if !idle[s.path.String()] && !s.isBool() {
			read[s.path[:len(s.path)-1].String()] = true
		}
	}
	var paths []fieldpath.Path
	for _, s := range suspects {
		if !idle[s.path.String()] {
			continue
		}
		found := declared.standingOf(s.path)
		depth := min(found.depth+1, len(s.path))
		for busy[s.path[:depth].String()] {
			depth++
		}
		path := s.path[:depth]
		// Under "annotations: {}" any key is right, and has no effect only because the feature is off.
		closed := len(found.keys) > 0 || found.depth == len(s.path) || read[path[:depth-1].String()]
		if closed && !isIndex(path[depth-1]) && (len(paths) == 0 || !slices.Equal(paths[len(paths)-1], path)) {
			paths = append(paths, path)
		}
	}
	return slices.DeleteFunc(b.removable(ctx, paths), func(path fieldpath.Path) bool { return b.switchedOff(ctx, path, declared.defaults) })
}

// shows reports whether the objects plainly hold a setting: under its own key, or as a text that is no common word.
func (r Rendering) shows(s setting) bool {
	key, text := lastKey(s.path), s.text()
	signs := []string{string(object.Quote(key)) + ":" + string(object.Encode(s.value)), key + ": " + text, key + " = " + text, key + "=" + text}
	if _, isText := s.value.(string); isText && len(text) >= 8 {
		quoted := object.Quote(text)
		signs = append(signs, string(quoted[1:len(quoted)-1]))
	}
	return slices.ContainsFunc(r.Objects, func(o *manifest.Object) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return bytes.Contains(o.Body(), []byte(sign)) })
	})
}

// wantsMapping reports whether a setting is a scalar where the chart's default is a mapping.
func (d *declarations) wantsMapping(s setting) bool {
	value, _ := fieldpath.Get(d.defaults, s.path)
	mapping, _ := value.(map[string]any)
	return len(mapping) > 0 && s.text() != ""
}

func (d *declarations) complaint(path fieldpath.Path) string {
	value, _ := fieldpath.Get(d.defaults, path)
	if mapping, _ := value.(map[string]any); len(mapping) > 0 {
		return fmt.Sprintf("the chart expects a mapping for the value %s, with keys such as %s", path, slices.Sorted(maps.Keys(mapping))[0])
	}
	return "the chart does not know the value " + path.String() + cmp.Or(d.suggestion(path), ", so it has no effect")
}

// suggestion ends a message with the declared value that a path may have been meant as. It is empty if there is none.
func (d *declarations) suggestion(path fieldpath.Path) string {
	found := d.standingOf(path)
	slices.Sort(found.keys)
	if match, near := nearest.Match(lastKey(path), found.keys); near && found.depth == len(path)-1 {
		return fmt.Sprintf("; did you mean %q?", match)
	}
	if elsewhere := d.nearbyNamesake(path); elsewhere != nil {
		return fmt.Sprintf("; did you mean %s?", elsewhere)
	}
	return ""
}

// nearbyNamesake returns a declared path with the same last key, one level further out or in, if there is just one.
func (d *declarations) nearbyNamesake(path fieldpath.Path) fieldpath.Path {
	parent, key := path[:len(path)-1], path[len(path)-1]
	var candidates []fieldpath.Path
	if len(parent) > 0 {
		candidates = append(candidates, below(parent[:len(parent)-1], key))
	}
	siblings, _ := fieldpath.Get(d.defaults, parent)
	mapping, _ := siblings.(map[string]any)
	for sibling := range mapping {
		candidates = append(candidates, below(below(parent, sibling), key))
	}
	declared, _ := split(candidates, func(candidate fieldpath.Path) bool {
		_, present := fieldpath.Get(d.defaults, candidate)
		return present
	})
	if len(declared) != 1 {
		return nil
	}
	return declared[0]
}

var anchorDefinition = regexp.MustCompile(`^[^#]*:\s+&\S`)

// definesAnchor reports whether a line of a values file is there for other lines to refer to.
func (u userValues) definesAnchor(position manifest.Position) bool {
	return slices.ContainsFunc(u.files, func(file parsedValues) bool {
		return file.Name == position.File && anchorDefinition.MatchString(file.line(position.Line))
	})
}
