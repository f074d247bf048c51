package units

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kx-engine/kx/engine/internal/input/chart/load"
	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository"
)

type chartKey struct{ repo, chart, version string }

// chartFacts is what can be told of a chart without rendering it.
type chartFacts struct {
	chart *helm.Chart
	err   error
	// asks are the custom APIs that its templates test the cluster for.
	asks []string
	// mayDeliver says that it may render objects of Flux or Argo CD which install others.
	mayDeliver bool
	// defines returns the groups that it may have CRDs for.
	defines func() []string
	// digest covers all of its files.
	digest func() string
}

func (s *survey) inspect(ctx context.Context, c project.Chart) *chartFacts {
	return s.charts.Get(chartKey{c.Repo, c.Chart, c.Version}, func() *chartFacts {
		f := &chartFacts{}
		f.chart, _, f.err = load.Options{Fetcher: s.fetcher, Cache: s.bare.Pipeline.Charts.Cache, Log: s.bare.Pipeline.Log}.Read(ctx, c)
		if f.err != nil {
			return f
		}
		render.Walk(f.chart, func(c *helm.Chart) {
			for _, template := range c.Templates {
				f.asks = append(f.asks, askedAPIs(template.Data, strings.HasPrefix(path.Base(template.Name), "_"))...)
				f.mayDeliver = f.mayDeliver || repository.MayDeliver(template.Data)
			}
		})
		slices.Sort(f.asks)
		f.asks = slices.Compact(f.asks)
		f.defines, f.digest = sync.OnceValue(f.definedGroups), sync.OnceValue(f.hash)
		return f
	})
}

var quotedAPI = regexp.MustCompile(`"(([a-z0-9-]+(?:\.[a-z0-9-]+)+)/v\d\w*(?:/\w+)?)`)

// askedAPIs looks at the lines that use .Capabilities.APIVersions, or a helper of such a name. In a file of helpers it looks at
// all, since one may return the API to ask for. Of an API that a template puts together, as in "example.com/v1/%s", it returns
// the start.
func askedAPIs(template []byte, hasHelpers bool) (apis []string) {
	asks := func(text []byte) bool {
		return bytes.Contains(text, []byte("APIVersions")) || bytes.Contains(text, []byte("apiVersions.has")) ||
			hasHelpers && bytes.Contains(text, []byte("/v"))
	}
	if !asks(template) {
		return nil
	}
	for line := range bytes.Lines(template) {
		if !asks(line) {
			continue
		}
		for _, match := range quotedAPI.FindAllSubmatch(line, -1) {
			if isCustom(string(match[2])) {
				apis = append(apis, string(match[1]))
			}
		}
	}
	return apis
}

func (f *chartFacts) eachFile(visit func(name string, data []byte)) {
	render.Walk(f.chart, func(c *helm.Chart) {
		for _, file := range slices.Concat(c.Templates, c.Files) {
			visit(c.Name()+"/"+file.Name, file.Data)
		}
	})
}

func (f *chartFacts) definedGroups() (groups []string) {
	f.eachFile(func(_ string, data []byte) {
		if !bytes.Contains(data, []byte("CustomResourceDefinition")) {
			return
		}
		for _, rest := range bytes.Split(data, []byte("\n  group: "))[1:] {
			group, _, _ := bytes.Cut(rest, []byte("\n"))
			groups = append(groups, strings.Trim(string(group), "\"' \r"))
		}
	})
	return groups
}

func (f *chartFacts) hash() string {
	hash := sha256.New()
	f.eachFile(func(name string, data []byte) { fmt.Fprintf(hash, "%q %x", name, sha256.Sum256(data)) })
	render.Walk(f.chart, func(c *helm.Chart) {
		fmt.Fprintf(hash, "%s %s", encode(c.Metadata, c.Values), c.Schema)
	})
	return string(hash.Sum(nil))
}

// usesLookup reports whether a message names a template that reads the cluster.
func (f *chartFacts) usesLookup(message string) (uses bool) {
	f.eachFile(func(name string, data []byte) {
		uses = uses || strings.Contains(message, name+":") && bytes.Contains(data, []byte("lookup "))
	})
	return uses
}
