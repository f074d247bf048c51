package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/kx-engine/kx/engine/internal/cluster/installation/inspect"
)

// ListOptions says where List looks.
type ListOptions struct {
	// Namespace is the connection's if it is empty.
	Namespace     string
	AllNamespaces bool
}

// Installation describes what is installed under one name, as its inventory has it. Status has the live health.
type Installation struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	Environment string `json:"environment,omitempty"`
	// Created is the time of the first run, and Updated that of the current revision.
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	Revision int       `json:"revision,omitempty"`
	// Status is that of the last run, or of a source that has not succeeded. It is "deleted" if only kept data is left, and
	// "unknown" without a history.
	Status  string            `json:"status"`
	Sources []InstalledSource `json:"sources"`
	// Kept has the data that has left the input and stays in the cluster, and what that data needs.
	Kept []Ref `json:"kept"`
	// Error says why the inventory could not be read.
	Error string `json:"error,omitempty"`
}

// InstalledSource is one source of an installation. Chart, Version and Release are empty unless it is a Helm chart.
type InstalledSource struct {
	Name    string `json:"name"`
	Chart   string `json:"chart"`
	Version string `json:"version"`
	// Release has the form NAMESPACE/NAME.
	Release string `json:"release,omitempty"`
	Status  string `json:"status"`
}

// List returns the installations on the cluster. It reads only their inventories.
func (c *Cluster) List(ctx context.Context, options ListOptions) ([]Installation, error) {
	namespace := cmp.Or(options.Namespace, c.namespace, "default")
	if options.AllNamespaces {
		namespace = ""
	}
	summaries, err := inspect.List(ctx, c.client, namespace)
	installations := make([]Installation, len(summaries))
	for i, s := range summaries {
		installations[i] = Installation{
			Name: s.Name, Namespace: s.Namespace, Environment: s.Environment, Created: s.Created, Updated: s.Updated,
			Revision: s.Revision, Status: s.Status, Sources: publishSources(s.Sources), Kept: []Ref{},
		}
		for _, kept := range s.Kept {
			installations[i].Kept = append(installations[i].Kept, Ref(kept))
		}
		if s.Err != nil {
			installations[i].Error = s.Err.Error()
		}
	}
	return installations, err
}

func publishSources(summaries []inspect.SourceSummary) []InstalledSource {
	sources := make([]InstalledSource, len(summaries))
	for i, s := range summaries {
		sources[i] = InstalledSource{s.Name, s.Chart, s.Version, s.Release, s.Status}
	}
	return sources
}

// Manifests returns the objects and hooks of a revision as JSON, with all that is secret masked. 0 is the current revision.
func (c *Cluster) Manifests(ctx context.Context, in Input, revision int) ([]json.RawMessage, error) {
	opened, err := c.open(ctx, in)
	if err != nil {
		return nil, err
	}
	stored, err := opened.Manifests(ctx, revision)
	manifests := make([]json.RawMessage, len(stored))
	for i, manifest := range stored {
		manifests[i] = json.RawMessage(manifest)
	}
	return manifests, publicError(err, opened.Secrets())
}

// Values returns the values that the user gave each chart in a revision, by source, with all that may be secret masked. 0 is
// the current revision.
func (c *Cluster) Values(ctx context.Context, in Input, revision int) (map[string]json.RawMessage, error) {
	opened, err := c.open(ctx, in)
	if err != nil {
		return nil, err
	}
	stored, err := opened.Values(ctx, revision)
	values := map[string]json.RawMessage{}
	for source, tree := range stored {
		values[source] = json.RawMessage(tree)
	}
	return values, publicError(err, opened.Secrets())
}
