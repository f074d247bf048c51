// Package kinds knows the scope and the history of Kubernetes' own kinds, without importing Kubernetes.
package kinds

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Life is the span of releases that serve one version of a kind. Each number is a minor version of Kubernetes 1.
type Life struct {
	Introduced int
	Deprecated int // 0 if never
	Removed    int // 0 if never
	// Replacement is the apiVersion to move to, or "" if the kind has no successor.
	Replacement string
}

// ServedAt reports whether Kubernetes 1.minor can serve this version.
func (l Life) ServedAt(minor int) bool {
	return l.Introduced <= minor && (l.Removed == 0 || minor < l.Removed)
}

// Kind is one version of a built-in kind.
type Kind struct {
	APIVersion, Name string
	Life
}

// Prerelease reports whether an apiVersion is an alpha or a beta.
func Prerelease(apiVersion string) bool {
	_, version, _ := strings.Cut(apiVersion, "/")
	return strings.Contains(version, "alpha") || strings.Contains(version, "beta")
}

// OffByDefault reports whether a cluster serves the kind only on request. Since 1.24 that holds for new betas too,
// except for new versions of a group that was on already.
func (k Kind) OffByDefault() bool {
	wasOn := k.Introduced < 24 || strings.HasPrefix(k.APIVersion, "flowcontrol.")
	return Prerelease(k.APIVersion) && (!wasOn || strings.Contains(k.APIVersion, "alpha"))
}

// kindsText is written by `go generate ./engine/internal/lint/schema`.
//
//go:embed kinds.txt
var kindsText string

type key struct{ scope, kind string }

type table struct {
	all        []Kind
	lives      map[key]Life // by apiVersion
	namespaced map[key]bool // by group
	groups     map[string]bool
}

var load = sync.OnceValue(func() *table {
	t := &table{lives: map[key]Life{}, namespaced: map[key]bool{}, groups: map[string]bool{}}
	for line := range strings.Lines(kindsText) {
		if line[0] == '#' {
			continue
		}
		f := strings.Fields(line)
		life := Life{number(f[3]), number(f[4]), number(f[5]), strings.TrimPrefix(f[6], "-")}
		t.all = append(t.all, Kind{f[0], f[1], life})
		t.lives[key{f[0], f[1]}] = life
		t.namespaced[key{Group(f[0]), f[1]}] = f[2] == "namespaced"
		t.groups[Group(f[0])] = true
	}
	return t
})

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Split returns the two parts of an apiVersion. The group of v1 is "".
func Split(apiVersion string) (group, version string) {
	if group, version, grouped := strings.Cut(apiVersion, "/"); grouped {
		return group, version
	}
	return "", apiVersion
}

// Group returns the group of an apiVersion.
func Group(apiVersion string) string {
	group, _ := Split(apiVersion)
	return group
}

// All lists every version of every built-in kind, removed ones too.
func All() []Kind { return slices.Clone(load().all) }

// Namespaced gives the scope of a built-in kind, removed ones too.
func Namespaced(group, kind string) (namespaced, known bool) {
	namespaced, known = load().namespaced[key{group, kind}]
	return namespaced, known
}

// BuiltinGroup reports whether Kubernetes itself serves the group, or once did.
func BuiltinGroup(group string) bool { return load().groups[group] }

// Lifecycle gives the history of one version of a built-in kind.
func Lifecycle(apiVersion, kind string) (Life, bool) {
	life, ok := load().lives[key{apiVersion, kind}]
	return life, ok
}
