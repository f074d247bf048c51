// Package source turns files, addresses and kustomizations into objects, behind the interface that charts have too.
package source

import (
	"cmp"
	"context"
	"errors"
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

// Source is one of a project's sources in one run. Whatever goes wrong is among the findings, and spoils as little as it can.
type Source interface {
	// Read returns the objects as they are if no source comes before this one. It runs beside the reading of the others.
	Read(ctx context.Context) ([]*manifest.Object, manifest.Findings)
	// Finish returns the final objects, given what Read returned and what the earlier sources install. Only a source that
	// can see those, as a chart can, has anything to do here. The sources are finished one by one, in order.
	Finish(ctx context.Context, read, earlier []*manifest.Object) ([]*manifest.Object, manifest.Findings)
}

// Options is what sources need from their surroundings.
type Options struct {
	Stdin io.Reader
	// Log takes remarks that are no findings.
	Log func(message string)
	// Fetcher and SOPS may be nil, for the defaults.
	Fetcher *fetch.Fetcher
	SOPS    *sops.Opener
	// OnEmpty, if set, hears of each empty file that the source reads. It is called concurrently.
	OnEmpty func(EmptyFile)
}

// New returns any source but a chart. Each type only has to list its files.
func New(s project.Source, o Options) Source {
	o.Fetcher, o.SOPS = cmp.Or(o.Fetcher, &fetch.Fetcher{}), cmp.Or(o.SOPS, &sops.Opener{})
	source := manifests{spec: s, options: o, list: listPath}
	switch {
	case s.Kustomize != "":
		source.list = buildKustomization
	case s.URL != "":
		source.list = download
	}
	return source
}

// manifests is a source that comes down to a list of YAML or JSON files.
type manifests struct {
	spec    project.Source
	options Options
	list    func(context.Context, project.Source, Options) ([]file, error)
}

// file is one text of a source.
type file struct {
	name string
	// generated marks a tool's output, whose own input has been decrypted.
	generated bool
	read      func() ([]byte, error)
}

func (m manifests) Read(ctx context.Context) (objects []*manifest.Object, findings manifest.Findings) {
	files, err := m.list(ctx, m.spec, m.options)
	if errors.Is(err, fetch.ErrOffline) {
		return nil, manifest.Findings{m.spec.Position.Errorf(RuleNeedsNetwork, "%v", err)}
	} else if err != nil {
		return nil, manifest.Findings{m.spec.Position.Errorf(Rule, "%v", err)}
	}
	type result struct {
		objects  []*manifest.Object
		findings manifest.Findings
	}
	results, growth := make([]result, len(files)), &manifest.Growth{}
	parallel.For(len(files), func(i int) {
		if ctx.Err() == nil { // the caller sees that too
			results[i].objects, results[i].findings = m.parse(ctx, files[i], growth)
		}
	})
	for _, r := range results {
		objects, findings = append(objects, r.objects...), append(findings, r.findings...)
	}
	return objects, findings
}

func (m manifests) Finish(_ context.Context, read, _ []*manifest.Object) ([]*manifest.Object, manifest.Findings) {
	return read, nil
}

func (m manifests) parse(ctx context.Context, f file, growth *manifest.Growth) ([]*manifest.Object, manifest.Findings) {
	data, err := f.read()
	if err == nil && !f.generated {
		data, err = m.options.SOPS.Open(ctx, f.name, data)
	}
	if err != nil {
		return nil, manifest.Findings{manifest.Position{File: f.name}.Errorf(Rule, "%v", withoutPath(err))}
	}
	objects, findings := manifest.File{Name: f.name, Source: m.spec.Name, Generated: f.generated, Growth: growth}.Parse(data)
	if len(objects) == 0 && findings.Err() == nil {
		m.options.reportEmpty(EmptyFile{Name: f.name, HasComments: hasComments(data), IsManifest: true})
	}
	return objects, findings
}

func download(ctx context.Context, s project.Source, o Options) ([]file, error) {
	data, err := o.Fetcher.URL(ctx, s.URL, s.SHA256)
	return []file{{name: o.Fetcher.Name(s.URL), read: inMemory(data)}}, err
}

func inMemory(data []byte) func() ([]byte, error) {
	return func() ([]byte, error) { return data, nil }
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
