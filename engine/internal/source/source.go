// Package source turns files, addresses, kustomizations and charts into objects.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/kx-engine/kx/engine/internal/manifest"
	"github.com/kx-engine/kx/engine/internal/project"
	"github.com/kx-engine/kx/internal/parallel"
)

// Rule is the rule of a source that cannot be read.
const Rule = "source"

// MaxSize bounds one file, download or stream.
const MaxSize = 256 << 20

// Stdin is the file name of standard input.
const Stdin = "<stdin>"

// Options is what sources need from their surroundings.
type Options struct {
	Stdin io.Reader
	// Namespace is the release namespace of a chart that names none.
	Namespace string
	// Capabilities describes the cluster to a chart. It is nil where there is none.
	Capabilities func(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	// Log takes remarks that are no findings.
	Log func(message string)
}

// Read returns a source's objects. Whatever goes wrong is among the findings, and spoils as little as it can.
func Read(ctx context.Context, s project.Source, o Options) ([]*manifest.Object, manifest.Findings) {
	var files []file
	var err error
	switch {
	case s.Helm != nil:
		files, err = renderChart(ctx, s, o)
	case s.Kustomize != "":
		files, err = buildKustomization(ctx, s.Kustomize)
	case s.URL != "":
		files, err = download(ctx, s.URL, s.SHA256)
	case s.Path == "-":
		files = []file{{name: Stdin, read: pinned(s.SHA256, func() ([]byte, error) { return ReadStream(ctx, o.Stdin) })}}
	default:
		files, err = listFiles(s.Path, s.SHA256)
	}
	if err != nil {
		return nil, manifest.Findings{s.Position.Errorf(Rule, "%v", err)}
	}
	return parse(ctx, s, files)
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

func parse(ctx context.Context, s project.Source, files []file) (objects []*manifest.Object, findings manifest.Findings) {
	type result struct {
		objects  []*manifest.Object
		findings manifest.Findings
	}
	results := make([]result, len(files))
	parallel.For(len(files), func(i int) {
		if ctx.Err() != nil {
			return // the caller sees that too
		}
		data, err := files[i].read()
		if err != nil {
			results[i].findings = manifest.Findings{manifest.Position{File: files[i].name}.Errorf(Rule, "%v", withoutPath(err))}
			return
		}
		results[i].objects, results[i].findings = manifest.File{Name: files[i].name, Source: s.Name, Generated: files[i].generated}.Parse(data)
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
func CheckHash(data []byte, want string) error {
	if want == "" {
		return nil
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != want {
		return fmt.Errorf("its sha256 is %x, not %s; if the change is expected, review it and update sha256", sum, want)
	}
	return nil
}
