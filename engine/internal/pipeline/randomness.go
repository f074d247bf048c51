package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/pipeline/random"
	"github.com/kx-engine/kx/internal/object"
)

const (
	// randomRequestTag marks the result by which a guest asks for a named random value.
	randomRequestTag = "kx-random"
	// A guest may pick a name by the value of another, so it can take several rounds to have asked for all.
	maxRandomRounds = 8
	maxRandomValues = 10_000
)

// runGuest runs a guest until it has the random values that it asks for. It refuses a result that depends on the
// sandbox's own random bytes, since those are the same for everyone.
func (r *run) runGuest(ctx context.Context, g *guest, b *batch) error {
	for round := 0; ; round++ {
		err := g.run(ctx, b)
		requests := b.takeRandomRequests()
		switch {
		case len(requests) == 0 && (err != nil || !b.drewRandom):
			return err
		case len(requests) == 0:
			return g.refusePredictable(ctx, b)
		case round == maxRandomRounds || len(requests) > maxRandomValues:
			return fmt.Errorf("it asks for more than %d random values, or for new ones after %d rounds", maxRandomValues, maxRandomRounds)
		}
		*b = *b.again()
		if err := r.giveRandomValues(ctx, g, b.step, requests); err != nil {
			return err
		}
	}
}

func (b *batch) takeRandomRequests() (requests []string) {
	b.findings = slices.DeleteFunc(b.findings, func(f manifest.Finding) bool {
		if f.Rule == randomRequestTag {
			requests = append(requests, random.Request.FindString(f.Message))
		}
		return f.Rule == randomRequestTag
	})
	slices.Sort(requests)
	return slices.Compact(requests)
}

func (r *run) giveRandomValues(ctx context.Context, g *guest, s *step, requests []string) error {
	if !r.random.Used() && !r.random.Remembered() && !r.KeepGoing && !r.FixedRandomValues {
		r.record(manifest.Findings{s.warning("random-not-remembered", "its random values are new on every run, since only kx apply can remember them")})
	}
	data := slices.DeleteFunc(g.data.Entries(), func(m object.Member) bool {
		_, asked := slices.BinarySearch(requests, m.Key.Text())
		return asked
	})
	for _, request := range requests {
		value, err := r.draw(ctx, s, request)
		if err != nil {
			return err
		}
		r.bundle.Secrets.AddSensitive(value)
		data = append(data, object.Member{Key: object.Quote(request), Value: object.Quote(value)})
	}
	g.data = object.NewObject(data)
	return nil
}

// draw returns a named random value. A run that repeats another gets a stand-in, and remembers nothing.
func (r *run) draw(ctx context.Context, s *step, request string) (string, error) {
	key := [2]string{s.randomOwner(), request}
	if r.disguise != nil {
		return r.disguise(cmp.Or(r.drawn[key], request)), nil
	}
	value, err := r.random.Get(ctx, s.randomOwner(), request)
	r.drawn[key], s.gotRandom = value, true
	return value, err
}

// randomOwner keeps a fetched step from asking for the values of others. It goes by a name and not by an address, so
// that neither an update nor a move to another registry changes a password.
func (s *step) randomOwner() string {
	switch {
	case s.FetchedWith != "":
		return "include " + project.ShortName(s.FetchedWith)
	case s.fetched():
		return "step " + s.Name
	}
	return "project"
}

// refusePredictable runs the guest again with other random bytes. A hash table that only seeds itself passes.
func (g *guest) refusePredictable(ctx context.Context, b *batch) error {
	varied, other := *g, b.again()
	varied.options.RandomVariant++
	if err := varied.run(ctx, other); err != nil {
		return err
	}
	o, field := firstDifference(b.outputs, other.outputs)
	if o == nil {
		return nil
	}
	return objectError{o, fmt.Errorf("%s depends on the sandbox's random bytes, which are the same for everyone; "+
		"for a password or a token use kx's helper random(name), and for anything else a fixed seed", fieldName(field))}
}
