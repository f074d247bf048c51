// Package annotation reads the per-object options, all of which are annotations.
package annotation

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// The annotations that kx reads.
const (
	DependsOnKey    = "config.kubernetes.io/depends-on"
	MutationKey     = "config.kubernetes.io/apply-time-mutation"
	WaitForKey      = "kx/wait-for"
	ProvidesKey     = "kx/provides"
	ReplaceKey      = "kx/replace"
	IgnoreFieldsKey = "kx/ignore-fields"
	KeepKey         = "kx/keep"
	LintIgnoreKey   = "kx/lint-ignore"
)

// LastAppliedKey holds the copy of an object that kubectl's client-side apply keeps.
const LastAppliedKey = "kubectl.kubernetes.io/last-applied-configuration"

// The values of kx/replace.
const (
	ReplaceOnImmutable = "on-immutable"
	ReplaceOnChange    = "on-change"
	ReplaceAlways      = "always"
)

// Options is what an object's annotations ask for.
type Options struct {
	DependsOn    []object.ID
	Mutations    []Mutation
	WaitFor      []Condition
	NoWait       bool
	Provides     []string
	Replace      string
	IgnoreFields []fieldpath.Pattern
	Keep         bool
	Hook         *Hook
}

// Of returns the annotations in an object's JSON, without decoding the rest.
func Of(obj []byte) map[string]string {
	var annotations map[string]string
	gjson.GetBytes(obj, "metadata.annotations").ForEach(func(key, value gjson.Result) bool {
		if annotations == nil {
			annotations = map[string]string{}
		}
		annotations[key.Str] = value.String()
		return true
	})
	return annotations
}

// Problem is an annotation that cannot be understood.
type Problem struct {
	Key string
	Err error
}

// Parse reads the options from an object's annotations.
func Parse(annotations map[string]string) (Options, []Problem) {
	var options Options
	var problems []Problem
	if len(annotations) == 0 {
		return options, nil
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if err := options.set(key, annotations[key]); err != nil {
			problems = append(problems, Problem{key, err})
		}
	}
	options.Keep = Kept(annotations)
	options.Hook = parseHook(annotations)
	return options, problems
}

func (o *Options) set(key, value string) (err error) {
	switch key {
	case DependsOnKey:
		o.DependsOn, err = parseDependsOn(value)
	case MutationKey:
		o.Mutations, err = parseMutations(value)
	case WaitForKey:
		o.WaitFor, o.NoWait, err = parseWaitFor(value)
	case ProvidesKey:
		o.Provides, err = parseProvides(value)
	case IgnoreFieldsKey:
		o.IgnoreFields, err = parsePatterns(value)
	case ReplaceKey:
		if value != ReplaceOnImmutable && value != ReplaceOnChange && value != ReplaceAlways {
			return fmt.Errorf("%q is not one of on-immutable, on-change and always", value)
		}
		o.Replace = value
	case KeepKey:
		if _, err := strconv.ParseBool(value); err != nil {
			return fmt.Errorf(`%q is neither "true" nor "false"`, value)
		}
	case LintIgnoreKey:
	default:
		// A misspelt kx/keep must not pass for an ordinary annotation.
		known := []string{WaitForKey, ProvidesKey, ReplaceKey, IgnoreFieldsKey, KeepKey, LintIgnoreKey}
		if strings.HasPrefix(key, "kx/") {
			if match, ok := nearest.Match(key, known); ok {
				return fmt.Errorf("kx has no such annotation; did you mean %s?", match)
			}
		}
	}
	return err
}

// Kept reports whether the annotations forbid deleting the object, in kx's words or another tool's.
func Kept(annotations map[string]string) bool {
	if value, set := annotations[KeepKey]; set {
		// A live object may carry any spelling; only a clear "false" permits deleting.
		keep, err := strconv.ParseBool(value)
		return keep || err != nil
	}
	return strings.EqualFold(strings.TrimSpace(annotations["helm.sh/resource-policy"]), "keep") ||
		annotations["cli-utils.sigs.k8s.io/on-remove"] == "keep" ||
		annotations["client.lifecycle.config.k8s.io/deletion"] == "detach"
}

// IgnoredRules returns the rules that an object turns off.
func IgnoredRules(o *manifest.Object) []string {
	text, _ := o.Annotation(LintIgnoreKey)
	return words(text)
}

// words splits a list at commas and white space.
func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func parseDependsOn(value string) ([]object.ID, error) {
	var ids []object.ID
	for entry := range strings.SplitSeq(value, ",") {
		entry = strings.TrimSpace(entry)
		parts := strings.Split(entry, "/")
		complete := !slices.Contains(parts[1:], "")
		switch {
		case complete && len(parts) == 3:
			ids = append(ids, object.ID{Group: parts[0], Kind: parts[1], Name: parts[2]})
		case complete && len(parts) == 5 && parts[1] == "namespaces":
			ids = append(ids, object.ID{Group: parts[0], Namespace: parts[2], Kind: parts[3], Name: parts[4]})
		default:
			return nil, fmt.Errorf("%q is neither GROUP/KIND/NAME nor GROUP/namespaces/NAMESPACE/KIND/NAME "+
				"(the core group is empty, as in /Namespace/shop)", entry)
		}
	}
	return ids, nil
}

func parseProvides(value string) ([]string, error) {
	globs := words(value)
	if len(globs) == 0 {
		return nil, errors.New("it is empty; name API groups or Kind.group")
	}
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "/") {
			return nil, fmt.Errorf("%q is not a glob of an API group or Kind.group, such as *.istio.io", glob)
		}
	}
	return globs, nil
}

// ProvidesKind reports whether kx/provides names the kind or its group.
func (o *Options) ProvidesKind(group, kind string) bool {
	return slices.ContainsFunc(o.Provides, func(glob string) bool {
		byGroup, _ := path.Match(glob, group)
		byKind, _ := path.Match(glob, kind+"."+group)
		return byGroup || byKind
	})
}

func parsePatterns(value string) ([]fieldpath.Pattern, error) {
	var patterns []fieldpath.Pattern
	for _, entry := range splitPaths(value) {
		pattern, err := fieldpath.ParsePattern(entry)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}

// splitPaths splits at commas and white space outside brackets.
func splitPaths(value string) []string {
	var paths []string
	depth, start := 0, 0
	for i, r := range value + "," {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case i == len(value) || depth <= 0 && strings.ContainsRune(", \t\r\n", r):
			if i > start {
				paths = append(paths, value[start:i])
			}
			start = i + 1
		}
	}
	return paths
}
