package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/loader/locking"
	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/internal/phrase"
)

// Options are those of engine.UpdateOptions.
type Options struct {
	Name, Version string
	Environments  []string
	DryRun        bool
}

// Result says what an update changes.
type Result struct {
	Name, Kind, Address, From, To string
	// Files are those that change. There are none if the project is at that version already.
	Files []string
}

// change is an update that has been worked out, and is still only in memory.
type change struct {
	edited map[string][]byte
	// entries go into the lock in place of what their ranges would give.
	entries []fetch.Entry
}

// Run moves one chart, module or remote base to another version. It writes nothing unless the project renders with it, and
// accept has taken the review of each environment.
func Run(ctx context.Context, in loader.Input, options Options, accept func(Review) error) (*Result, error) {
	picked, err := variantsOf(ctx, in, options.Environments)
	if err != nil {
		return nil, err
	}
	v, indexes, err := findPins(ctx, picked, options.Name)
	if err != nil {
		return nil, err
	}
	result, c, err := v.prepare(ctx, indexes, options.Version)
	if err != nil || len(c.edited)+len(c.entries) == 0 {
		return result, loader.Masked(err, v.project.Secrets)
	}
	result.Files = slices.Sorted(maps.Keys(c.edited))

	// The lock serves every environment, and a line that changes may too.
	in.Environment, in.Shared = "", v.in.Shared
	after := in
	after.Edited = c.edited
	locked := v.fetcher.Lock != nil
	if locked {
		lock, err := locking.Update(ctx, after, locking.Options{Check: true, Entries: c.entries})
		if err != nil {
			return nil, err
		}
		after.Lock, result.Files = lock.Lock, append(result.Files, lock.File)
		if lock.VendorDir != "" {
			result.Files = append(result.Files, lock.VendorDir)
		}
	}
	if err := reviewAll(ctx, in, after, accept); err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	if options.DryRun {
		return result, nil
	}
	return result, c.write(ctx, in, locked)
}

// write puts the files back as they were if the lock cannot follow.
func (c change) write(ctx context.Context, in loader.Input, locked bool) (err error) {
	earlier := map[string][]byte{}
	defer func() {
		for file, text := range earlier {
			if err != nil {
				err = errors.Join(err, atomicfile.Write(file, text))
			}
		}
	}()
	for file, text := range c.edited {
		old, err := os.ReadFile(file)
		if err == nil {
			err = atomicfile.Write(file, text)
		}
		if err != nil {
			return err
		}
		earlier[file] = old
	}
	if locked {
		_, err = locking.Update(ctx, in, locking.Options{Entries: c.entries})
	}
	return err
}

// findPins returns the pins that a name means, in the first environment that has any. One module may be in several steps.
func findPins(ctx context.Context, variants []variant, name string) (found variant, indexes []int, _ error) {
	names := map[string]bool{}
	for _, v := range variants {
		var own []int
		for i, p := range v.pins {
			names[p.name] = true
			if p.name == name {
				own = append(own, i)
			}
		}
		for i, p := range v.pins {
			if byAddress := p.address == name || strings.TrimSuffix(path.Base(p.address), ".git") == name; byAddress && !names[name] {
				own = append(own, i)
			}
		}
		if indexes == nil {
			found, indexes = v, own
		}
		for _, i := range own {
			first, p := found.pins[indexes[0]], v.pins[i]
			switch {
			case p.address != first.address:
				return found, nil, fmt.Errorf("%s may be %s or %s; give each a name of its own", name, first.address, p.address)
			case v.in.Environment != found.in.Environment && p.place.Editable() != found.pins[indexes[min(slices.Index(own, i), len(indexes)-1)]].place.Editable():
				return found, nil, fmt.Errorf("the version of %s is at %s in the environment %s, and at %s in %s; pick one with UpdateOptions.Environments",
					name, first.place.Editable(), found.in.Environment, p.place.Editable(), v.in.Environment)
			}
		}
	}
	if indexes != nil {
		return found, indexes, nil
	}
	for _, v := range variants {
		nested, _ := v.nestedBases(ctx)
		if i := slices.IndexFunc(nested, func(p pin) bool { return p.name == name }); i >= 0 {
			return found, nil, fmt.Errorf("the version of %s is in the kustomization of %s, not in kx.yaml; change its ref there, and run kx lock", nested[i].address, name)
		}
	}
	return found, nil, fmt.Errorf("no chart, module or remote base with versions is named %q%s", name, project.Suggest(name, slices.Sorted(maps.Keys(names))))
}

// prepare picks the version, and works out the change that gives it to some pins of one thing.
func (v variant) prepare(ctx context.Context, indexes []int, asked string) (*Result, change, error) {
	p := v.pins[indexes[0]]
	available, err := p.List(ctx)
	if err != nil {
		return nil, change{}, err
	}
	target, err := p.target(available, asked)
	if err != nil {
		return nil, change{}, err
	}
	result := &Result{Name: p.name, Kind: p.kind, Address: p.address, From: p.standingAmong(available).pinned, To: target}
	var c change
	for _, index := range indexes {
		p := v.pins[index]
		wanted, isVersion := parseTag(target)
		switch {
		case p.standingAmong(available).pinned == target && (asked == "" || !p.isRange(available) || p.locked != ""):
		case p.isRange(available) && v.fetcher.Lock != nil && isVersion && p.allows(wanted.version):
			// The range stays as it is written, and only the lock moves.
			entry, err := v.resolve(func(f *fetch.Fetcher) error {
				chart := chartOf(p.chart)
				chart.Version = target
				_, err := f.Chart(ctx, chart)
				return err
			})
			if err != nil {
				return nil, c, err
			}
			entry.Key = p.Key
			c.entries = append(c.entries, entry)
		default:
			if v, err = v.rewrite(ctx, index, target); err == nil {
				v, err = v.repin(ctx, index)
			}
			if err != nil {
				return nil, c, err
			}
		}
	}
	c.edited = v.in.Edited
	return result, c, nil
}

// target returns the version to move to: the one asked for, or else the newest, within the pin's range if it is one.
func (p pin) target(available []string, asked string) (string, error) {
	s := p.standingAmong(available)
	_, isVersion := parseTag(s.pinned)
	switch {
	case asked != "":
		for _, spelling := range []string{asked, "v" + asked, strings.TrimPrefix(asked, "v")} {
			if slices.Contains(available, spelling) {
				return spelling, nil
			}
		}
		if p.Key.Kind == fetch.KindGit {
			return asked, nil // it may be a branch or a commit, which fetching will tell
		}
		var newest []string
		for _, t := range p.candidates(available) {
			newest = append(newest, t.text)
		}
		return "", fmt.Errorf("%s has no version %s; the versions are %s", p.address, asked, cmp.Or(phrase.Some(newest), "none"))
	case p.isRange(available) && s.allowed == "":
		return "", fmt.Errorf("%s has no version in the range %s; name one, as in %s@%s", p.address, p.wanted, p.name, cmp.Or(s.newest, "VERSION"))
	case p.isRange(available):
		return s.allowed, nil
	case !isVersion:
		return "", fmt.Errorf("%s follows %s, which is no version; name one, as in %s@%s, or fetch it anew with kx lock --update",
			p.name, cmp.Or(p.wanted, "the default"), p.name, cmp.Or(s.newest, "VERSION"))
	case isNewer(s.newest, s.pinned):
		return s.newest, nil
	}
	return s.pinned, nil
}
