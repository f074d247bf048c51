package update

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// versionTag splits a tag such as "kustomize/v5.1.0" or "web-1.2" into a prefix and a version.
var versionTag = regexp.MustCompile(`^(|.*?[/_-])(v?(\d+(?:\.\d+){0,2})(?:[-+][0-9A-Za-z.+-]+)?)$`)

// tag is a version as a server spells it.
type tag struct {
	text, prefix string
	version      *semver.Version
	// numbers is how many of major, minor and patch it spells out.
	numbers int
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

func parseTag(text string) (tag, bool) {
	match := versionTag.FindStringSubmatch(text)
	if match == nil || commitHash.MatchString(text) {
		return tag{}, false
	}
	version, err := semver.NewVersion(match[2])
	return tag{text, match[1], version, strings.Count(match[3], ".") + 1}, err == nil
}

// isRange reports whether a pin lets several versions be used.
func (p pin) isRange(available []string) bool {
	own, isVersion := parseTag(p.wanted)
	return p.ranged && !slices.Contains(available, p.wanted) && (!isVersion || own.numbers < 3)
}

// candidates returns the versions that a pin can move to, the newest first. A repository may tag several things, so they
// have the pin's own prefix and form.
func (p pin) candidates(available []string) (tags []tag) {
	model, isVersion := parseTag(p.wanted)
	if !isVersion || p.ranged {
		model = tag{numbers: 3}
	}
	for _, text := range available {
		if t, ok := parseTag(text); ok && t.prefix == model.prefix && t.numbers == model.numbers {
			tags = append(tags, t)
		}
	}
	slices.SortStableFunc(tags, func(a, b tag) int { return b.version.Compare(a.version) })
	return tags
}

// allows reports whether a version is in the pin's range.
func (p pin) allows(version *semver.Version) bool {
	constraint, err := semver.NewConstraint(cmp.Or(p.wanted, "*"))
	return err == nil && constraint.Check(version)
}

// standing is where a pin is among the versions that a server has. Any of them is empty if there is none.
type standing struct{ pinned, allowed, newest string }

func (p pin) standingAmong(available []string) standing {
	s, tags := standing{pinned: p.wanted, allowed: p.wanted}, p.candidates(available)
	if p.isRange(available) {
		s.allowed = ""
		if i := slices.IndexFunc(tags, func(t tag) bool { return p.allows(t.version) }); i >= 0 {
			s.allowed = tags[i].text
		}
		s.pinned = cmp.Or(p.locked, s.allowed)
	}
	// A pre-release is offered only to those who are on one.
	own, isVersion := parseTag(s.pinned)
	onPrerelease := isVersion && own.version.Prerelease() != ""
	if i := slices.IndexFunc(tags, func(t tag) bool { return onPrerelease || t.version.Prerelease() == "" }); i >= 0 {
		s.newest = tags[i].text
	}
	return s
}

// isNewer reports whether both texts are versions, and the first is the later one.
func isNewer(text, than string) bool {
	a, isVersion := parseTag(text)
	b, isOtherVersion := parseTag(than)
	return isVersion && isOtherVersion && a.version.GreaterThan(b.version)
}
