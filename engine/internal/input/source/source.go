// Package source turns files, addresses and kustomizations into objects.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/internal/parallel"
)

// Rule is the rule of a source that cannot be read.
const Rule = "source"

// RuleNeedsNetwork is the rule of a source that an offline run had to leave out.
const RuleNeedsNetwork = "needs-network"

// MaxSize bounds one file, download or stream.
const MaxSize = 256 << 20

// Stdin is the file name of standard input.
const Stdin = "<stdin>"

// Options is what sources need from their surroundings.
type Options struct {
	Stdin io.Reader
	// Log takes remarks that are no findings.
	Log func(message string)
	// Fetcher and SOPS may be nil, for the defaults.
	Fetcher *fetch.Fetcher
	SOPS    *sops.Opener
}

// ReadValues returns a chart's values from a file or an address, decrypted if SOPS encrypted them.
func (o Options) ReadValues(ctx context.Context, location string) (data []byte, err error) {
	if project.IsURL(location) {
		if data, err = o.Fetcher.URL(ctx, location, ""); err != nil {
			return nil, err
		}
	} else {
		data, err = abandonable(ctx, func() ([]byte, error) { return ReadFile(location) })
	}
	if err == nil {
		data, err = o.SOPS.OpenValues(ctx, project.WithoutCredentials(location), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", project.WithoutCredentials(location), withoutPath(err))
	}
	return data, nil
}

// Read returns a source's objects. Whatever goes wrong is among the findings, and spoils as little as it can.
func Read(ctx context.Context, s project.Source, o Options) ([]*manifest.Object, manifest.Findings) {
	var files []file
	var err error
	o.Fetcher, o.SOPS = cmp.Or(o.Fetcher, &fetch.Fetcher{}), cmp.Or(o.SOPS, &sops.Opener{})
	switch {
	case s.Kustomize != "":
		files, err = buildKustomization(ctx, s, o)
	case s.URL != "":
		var data []byte
		data, err = o.Fetcher.URL(ctx, s.URL, s.SHA256)
		files = []file{{name: o.Fetcher.Name(s.URL), read: inMemory(data)}}
	case s.Path == "-":
		files = []file{{name: Stdin, read: pinned(s.SHA256, func() ([]byte, error) { return ReadStream(ctx, o.Stdin) })}}
	default:
		files, err = listFiles(ctx, s.Path, s.SHA256)
	}
	if errors.Is(err, fetch.ErrOffline) {
		return nil, manifest.Findings{s.Position.Errorf(RuleNeedsNetwork, "%v", err)}
	} else if err != nil {
		return nil, manifest.Findings{s.Position.Errorf(Rule, "%v", err)}
	}
	return parse(ctx, s, files, o.SOPS)
}

// file is one text of a source.
type file struct {
	name      string
	generated bool
	read      func() ([]byte, error)
}

func inMemory(data []byte) func() ([]byte, error) {
	return func() ([]byte, error) { return data, nil }
}

func parse(ctx context.Context, s project.Source, files []file, opener *sops.Opener) (objects []*manifest.Object, findings manifest.Findings) {
	type result struct {
		objects  []*manifest.Object
		findings manifest.Findings
	}
	results, growth := make([]result, len(files)), &manifest.Growth{}
	parallel.For(len(files), func(i int) {
		if ctx.Err() != nil {
			return // the caller sees that too
		}
		data, err := files[i].read()
		if err == nil && !files[i].generated {
			data, err = opener.Open(ctx, files[i].name, data)
		}
		if err != nil {
			results[i].findings = manifest.Findings{manifest.Position{File: files[i].name}.Errorf(Rule, "%v", withoutPath(err))}
			return
		}
		results[i].objects, results[i].findings = manifest.File{Name: files[i].name, Source: s.Name, Generated: files[i].generated, Growth: growth}.Parse(data)
	})
	for _, r := range results {
		objects, findings = append(objects, r.objects...), append(findings, r.findings...)
	}
	return objects, findings
}

// pinned makes read fail unless its content has the given hash, if one is given.
func pinned(want string, read func() ([]byte, error)) func() ([]byte, error) {
	return func() ([]byte, error) {
		data, err := read()
		if err != nil {
			return nil, err
		}
		return data, CheckHash(data, want)
	}
}

// CheckHash compares data with a SHA-256 in lower-case hex. An empty one pins nothing.
func CheckHash(data []byte, want string) error { return fetch.CheckHash(data, want) }
