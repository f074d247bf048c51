package engine

import (
	"context"
	"encoding/json"

	"github.com/kx-engine/kx/engine/internal/update"
)

// Dependency is a chart, a module or a remote base that a project fetches, with the versions that its server has.
type Dependency struct {
	// Name is that of the source or step, as Update takes it.
	Name string `json:"name"`
	// Kind is "chart", "module" or "base".
	Kind    string `json:"kind"`
	Address string `json:"address"`
	// File and Line say where the version is written. They are empty for a base that a kustomization names.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Wanted is the version, range or git reference as it is written, and Pinned the version in use.
	Wanted string `json:"wanted"`
	Pinned string `json:"pinned"`
	// Allowed is the newest version that Wanted permits, and Newest the newest of all. Either is empty if there is none.
	Allowed string `json:"allowed"`
	Newest  string `json:"newest"`
	// Outdated says that Newest is a later version than Pinned.
	Outdated bool `json:"outdated"`
	// Error says why the versions could not be listed.
	Error string `json:"error,omitempty"`
}

// Outdated lists the versions of all that Input.Project fetches, in the environments that the names or globs pick, or in
// all. A server that cannot be asked gives a Dependency with an Error, and the others are still listed.
func Outdated(ctx context.Context, in Input, environments ...string) ([]Dependency, error) {
	rows, err := update.Outdated(ctx, in.internal(), environments)
	if err != nil {
		return nil, publicError(err, nil)
	}
	all := make([]Dependency, len(rows))
	for i, r := range rows {
		all[i] = Dependency{r.Name, r.Kind, r.Address, r.Position.File, r.Position.Line, r.Wanted, r.Pinned, r.Allowed, r.Newest, r.Outdated, ""}
		if r.Err != nil {
			all[i].Error = r.Err.Error()
		}
	}
	return all, nil
}

// UpdateOptions says what Update moves, and where to.
type UpdateOptions struct {
	// Name is that of a source or a step, or the last part of its address.
	Name string
	// Version may be empty, for the newest one. Where the project asks for a range, that is the newest in the range.
	Version string
	// Environments picks among environments that have versions of their own, by names or globs.
	Environments []string
	// DryRun reviews the update, and writes nothing.
	DryRun bool
}

// UpdateResult says what Update changed, or would change.
type UpdateResult struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Address string `json:"address"`
	From    string `json:"from"`
	To      string `json:"to"`
	DryRun  bool   `json:"dryRun"`
	// Files is empty if the project is at that version already.
	Files []string `json:"files"`
	// Reviews has one for each environment that the update reaches.
	Reviews []UpdateReview `json:"reviews"`
}

// UpdateReview is what a reviewer of an update must see.
type UpdateReview struct {
	Environment string `json:"environment,omitempty"`
	// LostEffect has a finding for each of the user's values and steps that had an effect, and no longer has.
	LostEffect Findings `json:"lostEffect"`
	// ChangedDefaults has those that the user does not override, and that reach an object.
	ChangedDefaults []ChangedDefault `json:"changedDefaults"`
	// Plan compares the objects before and after, as PlanAgainst does. It has the risks.
	Plan *Plan `json:"plan"`
}

// ChangedDefault is a value that the new version of a source's chart has another default for. Both are JSON.
type ChangedDefault struct {
	Source string          `json:"source"`
	Path   string          `json:"path"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
}

// Update moves a chart, a module or a remote base of Input.Project to another version, and reviews the change with no
// cluster. It changes only that version in kx.yaml, and keeps kx.lock and kx.vendor in step if the project has them. If
// the project fails with the new version, it writes nothing.
func Update(ctx context.Context, in Input, options UpdateOptions) (*UpdateResult, error) {
	var reviews []UpdateReview
	done, err := update.Run(ctx, in.internal(), update.Options(options), func(r update.Review) error {
		plan, err := reviewPair(ctx, r.Pair)
		review := UpdateReview{r.Environment, maskedFindings(r.Lost, r.After.Secrets), []ChangedDefault{}, plan}
		for _, d := range r.Defaults {
			review.ChangedDefaults = append(review.ChangedDefaults, ChangedDefault{d.Source, d.Path.String(), json.RawMessage(d.Before), json.RawMessage(d.After)})
		}
		reviews = append(reviews, review)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &UpdateResult{
		Name: done.Name, Kind: done.Kind, Address: done.Address, From: done.From, To: done.To, DryRun: options.DryRun,
		Files: append([]string{}, done.Files...), Reviews: append([]UpdateReview{}, reviews...),
	}, nil
}
