package chart

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/phrase"
)

// recovery is a rendering whose generated values were taken from the live objects, as far as that is possible.
type recovery struct {
	*rendering
	pins []pin
	// lost are the places in live Secrets whose generated values would be replaced, and renewed those of them that are
	// certificates with their keys.
	lost, renewed []string
	// differences counts the objects that are missing, and the texts that differ from the live ones.
	differences int
}

func (r *Release) accept(found *recovery) error {
	r.result = found.rendering
	if len(found.lost) > 0 {
		return fmt.Errorf("it would replace the generated value of %s, since kx cannot tell which part of the live value to keep. "+
			"Apply once with the chart and values that made it, or set it in the values; --regenerate %s replaces it",
			phrase.Some(found.lost), r.source.Name)
	}
	if len(found.renewed) > 0 {
		r.warnings = append(r.warnings, r.warning(RuleGenerated,
			"%s gets a new certificate and key, since the live ones do not fit what the chart asks for", phrase.Some(found.renewed)))
	}
	r.next = r.memorize(found.rendering, nil, found.pins)
	return nil
}

// recoverValues renders the chart again with the values that the live objects hold. If the chart is thought to be
// unchanged, the checksums of values that are lost stay too.
func (r *Release) recoverValues(ctx context.Context, out *rendering, objects map[object.ID]object.JSON, unchanged bool) (*recovery, error) {
	live := map[string]string{}
	for id, o := range objects {
		for _, f := range fieldsOf(id, o) {
			if !r.alwaysNew(f.place()) {
				live[f.place()] = f.text
			}
		}
	}
	if r.remembers() || len(live) > 0 {
		r.locate(ctx, out)
	}
	found := &recovery{rendering: out}
	if len(out.draws) > 0 && len(live) > 0 {
		var err error
		if found.rendering, err = r.renderRecovered(ctx, out, live); err != nil {
			return nil, err
		}
		if err := r.pinRest(ctx, found, live, unchanged); err != nil {
			return nil, err
		}
	}
	for i, fields := range r.fields(found.objects) {
		if o := found.objects[i]; isHook(o) || o.Ref().Kind == "CustomResourceDefinition" {
			continue
		} else if objects[r.idOf(o)] == nil {
			found.differences++
		}
		for _, f := range fields {
			// The server respells quantities, and leaves out what is empty.
			text, exists := live[f.place()]
			blank := slices.Contains([]string{"", "0", "false"}, f.text) || f.name == "metadata"+stepSeparator+"namespace"
			if text != f.text && (exists || !blank) && !strings.Contains(f.name, "resources"+stepSeparator) && !r.alwaysNew(f.place()) {
				found.differences++
			}
		}
	}
	return found, nil
}

// renderRecovered replaces each draw with what stands in its place in the live objects.
func (r *Release) renderRecovered(ctx context.Context, out *rendering, live map[string]string) (*rendering, error) {
	rendered := texts(slices.Concat(r.fields(out.objects)...))
	recovered := map[int]draw{}
	for i, d := range out.draws {
		if taken, ok := align(d, out.draws, rendered, live); ok {
			recovered[i] = taken
		} else if d.isCertificate() && len(d.Places) == 0 {
			// It is not used, so it need not fit its authority.
			recovered[i] = d
		}
	}
	from := supplyOf(out.draws)
	from.override = func(index int, wanted draw, args []reflect.Value, _ func() draw) (draw, bool) {
		d, ok := recovered[index]
		return d, ok && d.Function == wanted.Function && derivedFrom(d, args, out.draws)
	}
	again, err := r.render(ctx, out.occasion, from)
	if _, lost := errors.AsType[lostKeyError](err); lost {
		for i, d := range recovered {
			if d.isCertificate() {
				delete(recovered, i)
			}
		}
		again, err = r.render(ctx, out.occasion, from)
	}
	if err != nil || again.findings.Err() != nil {
		// A live value does not suit the template. The fields are then pinned as wholes.
		return out, ctx.Err()
	}
	if len(again.draws) != len(out.draws) {
		r.locate(ctx, again)
		return again, nil
	}
	for i := range again.draws {
		again.draws[i].Places = out.draws[i].Places
	}
	return again, nil
}

// derivedFrom reports whether a live hash or ciphertext is that of the text that the template passes now. A text that
// is itself generated, and was not recovered, is known only by that hash.
func derivedFrom(d draw, args []reflect.Value, fresh []draw) bool {
	if !slices.Contains([]string{"bcrypt", "htpasswd", "encryptAES"}, d.Function) {
		return true
	}
	generated := slices.ContainsFunc(args, func(arg reflect.Value) bool {
		return slices.ContainsFunc(fresh, func(other draw) bool { return other.Value != "" && strings.Contains(arg.String(), other.Value) })
	})
	switch text := args[len(args)-1].String(); {
	case generated:
		return true
	case d.Function == "encryptAES":
		return decryptsTo(args[0].String(), d.Value, text)
	case d.Function == "htpasswd":
		hash, sameUser := strings.CutPrefix(d.Value, args[0].String()+":")
		return sameUser && bcrypt.CompareHashAndPassword([]byte(hash), []byte(text)) == nil
	default:
		return bcrypt.CompareHashAndPassword([]byte(d.Value), []byte(text)) == nil
	}
}

func decryptsTo(password, ciphertext, plain string) (same bool) {
	// Sprig panics on a text that is no ciphertext of that password.
	defer func() { _ = recover() }()
	text, err := sprigFunctions()["decryptAES"].(func(string, string) (string, error))(password, ciphertext)
	return err == nil && text == plain
}

// pinRest deals with the generated fields that still differ from the live ones.
func (r *Release) pinRest(ctx context.Context, found *recovery, live map[string]string, unchanged bool) error {
	differing := slices.DeleteFunc(slices.Concat(r.fields(found.objects)...), func(f field) bool {
		text, exists := live[f.place()]
		return !exists || text == f.text || !f.isString
	})
	if len(differing) == 0 {
		return nil
	}
	// A rendering with all values new shows which fields are generated, and which parts of them.
	on := found.occasion
	on.now = anotherTime(time.Now())
	other, err := r.render(ctx, on, supply{})
	if err != nil {
		return err
	}
	otherTexts := texts(slices.Concat(r.fields(other.objects)...))
	for _, f := range differing {
		otherText, exists := otherTexts[f.place()]
		here := slices.DeleteFunc(slices.Clone(found.draws), func(d draw) bool { return !slices.Contains(d.Places, f.place()) })
		// If the live value has each generated part already, the rest of it has changed on purpose.
		accounted := len(here) > 0 && !slices.ContainsFunc(here, func(d draw) bool {
			hashed := d.Function == "bcrypt" || d.Function == "htpasswd" || d.Function == "encryptAES"
			return (!hashed || !f.shows(d.Value)) && !slices.ContainsFunc(append(d.needles(), d.Value), field{text: live[f.place()]}.shows)
		})
		switch {
		case !exists || otherText == f.text || accounted:
		case slices.ContainsFunc(here, draw.isCertificate):
			if f.isSecret {
				found.renewed = union(found.renewed, []string{parseKey(f.owner).String()})
			}
		case !unchanged && strings.Contains(f.name, "annotations"+stepSeparator):
			// The checksum may cover what has changed, and the pods must then restart.
		case sameShape(f.text, otherText, live[f.place()]):
			found.pins = append(found.pins, pin{Place: f.place(), Rendered: installation.Digest([]byte(f.text)), Live: []byte(live[f.place()])})
		case f.isSecret:
			found.lost = append(found.lost, describePlace(f.place()))
		}
	}
	found.pins = r.applyPins(found.rendering, found.pins)
	return nil
}
