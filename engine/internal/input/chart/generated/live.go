package generated

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/kx-engine/kx/engine/internal/input/chart/fields"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// live returns what the live objects hold in a slot, if that is a result that the call could give.
func (a *assignment) live(s slot, call render.Call) (d Draw, found bool) {
	s.spots = slices.DeleteFunc(slices.Clone(s.spots), func(at spot) bool { return !a.TakeLive(at.field.Place().Object()) })
	if len(s.spots) == 0 || s.Function == "now" {
		return d, false
	}
	if d.Value, found = findLive(s, s.Value, a.slots, a.Live()); !found {
		return d, false
	}
	switch {
	case s.Function == "randInt":
		_, err := strconv.Atoi(d.Value)
		return d, err == nil
	case isHash(s.Function):
		// A text that is generated and new is known only by its live hash.
		return d, isHashOf(d.Value, call) || slices.ContainsFunc(a.draws, func(other choice) bool {
			return other.from == madeNew && !other.Regenerates(a.Regenerate) && len(other.Value) >= minPassword &&
				strings.Contains(call.Args[len(call.Args)-1].(string), other.Value)
		})
	case s.Key == "":
		return d, true
	}
	certificate := parseCertificate(d.Value)
	if certificate == nil || !suits(certificate, call) {
		return d, false
	}
	if authority, signs := call.Authority(); signs && a.installs(authority.Text) {
		if parent := parseCertificate(authority.Text); parent == nil || certificate.CheckSignatureFrom(parent) != nil {
			return d, false
		}
	}
	if d.Key, found = findLive(s, s.Key, a.slots, a.Live()); !found {
		// The template still needs something that passes for a key.
		key, err := render.Call{Function: "genPrivateKey", Args: []any{"ecdsa"}}.New()
		d.Key, d.KeyLost = key.Text, true
		return d, err == nil
	}
	return d, true
}

// installs reports whether a certificate that was drawn in this rendering shows in the objects.
func (a *assignment) installs(certificate string) bool {
	i := slices.IndexFunc(a.draws, func(d choice) bool { return d.Value == certificate })
	return i >= 0 && i < len(a.slots) && slices.ContainsFunc(a.slots[i].spots, spot.shows)
}

func isHashOf(hash string, call render.Call) (same bool) {
	text := call.Args[len(call.Args)-1].(string)
	switch call.Function {
	case "encryptAES":
		// Sprig panics on a text that is no ciphertext of that password.
		defer func() { _ = recover() }()
		plain, err := render.Call{Function: "decryptAES", Args: []any{call.Args[0], hash}}.New()
		return err == nil && plain.Text == text
	case "htpasswd":
		if hash, same = strings.CutPrefix(hash, call.Args[0].(string)+":"); !same {
			return false
		}
	}
	return bcrypt.CompareHashAndPassword([]byte(hash), []byte(text)) == nil
}

// findLive returns what the live objects have where the experiment has a slot's value or key.
func findLive(s slot, value string, all []slot, live map[fields.Place]string) (string, bool) {
	// Where copies of a value disagree, the one in a Secret counts.
	for _, inSecret := range []bool{true, false} {
		for _, at := range s.spots {
			if at.field.IsSecret != inSecret || !at.shows() || live[at.field.Place()] == "" {
				continue
			}
			depth := func(p part) int { return strings.Count(p.position, "/base64") }
			alike := func(text string) []part {
				return slices.DeleteFunc(partsOf(text), func(p part) bool { return p.trail != at.part.trail || depth(p) != depth(at.part) })
			}
			ours, theirs := alike(at.field.Text), alike(live[at.field.Place()])
			if len(ours) != len(theirs) {
				continue
			}
			found, ok := counterpart(at, value, all, theirs[slices.Index(ours, at.part)].text)
			if ok && utf8.ValidString(found) {
				return found, true
			}
		}
	}
	return "", false
}

// counterpart returns what stands in a live text where a value stands in a spot.
func counterpart(at spot, value string, all []slot, live string) (string, bool) {
	lines := strings.Split(at.part.text, "\n")
	before, after, shown := strings.Cut(lines[at.line], needle(value))
	switch {
	case needle(value) != value:
		ours, theirs := PEMBlocks(at.part.text), PEMBlocks(live)
		// Stand-ins of equal calls are equal, so the spot's line says which block is meant.
		i := max(0, strings.Count(strings.Join(lines[:at.line], "\n"), "-----BEGIN")-1)
		if len(ours) != len(theirs) || i >= len(ours) || ours[i] != value {
			return "", false
		}
		return theirs[i], true
	case at.part.text == value:
		return live, true
	case !shown:
		return "", false
	case strings.HasPrefix(lines[at.line][at.offset:], value):
		before, after = lines[at.line][:at.offset], lines[at.line][at.offset+len(value):]
	}
	pattern := func(text string) string {
		text = regexp.QuoteMeta(text)
		for _, other := range all {
			if len(other.Value) >= minPassword {
				text = strings.ReplaceAll(text, regexp.QuoteMeta(other.Value), ".+?")
			}
		}
		return text
	}
	// The live value most likely has the same length, but someone may have changed it.
	for _, capture := range []string{"(.{" + strconv.Itoa(utf8.RuneCountInString(value)) + "})", "(.+?)"} {
		line, err := regexp.Compile(`^\s*` + pattern(strings.TrimLeft(before, " \t")) + capture + pattern(after) + "\r?$")
		if err != nil {
			continue
		}
		matching := func(text []string) (found []int) {
			for i := range text {
				if line.MatchString(text[i]) && sectionOf(text, i) == sectionOf(lines, at.line) {
					found = append(found, i)
				}
			}
			return found
		}
		liveLines := strings.Split(live, "\n")
		ours, theirs := matching(lines), matching(liveLines)
		if len(ours) == 1 && len(theirs) == 1 {
			return line.FindStringSubmatch(liveLines[theirs[0]])[1], true
		}
		// Lines that look alike can be told apart only if the whole text is the same.
		if same, _ := regexp.MatchString("^"+pattern(at.part.text)+"$", live); same && slices.Contains(theirs, at.line) {
			return line.FindStringSubmatch(liveLines[at.line])[1], true
		}
	}
	return "", false
}

func indexOf(chart Chart, out *render.Output, id object.ID) int {
	return slices.IndexFunc(out.Objects, func(o *manifest.Object) bool { return chart.Identify(o) == id })
}
