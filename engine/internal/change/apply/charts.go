package apply

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/internal/phrase"
)

// verifyCharts fails with ErrStale if what a chart looked up, or what kx remembers of it, has changed since the plan.
func (r *run) verifyCharts(ctx context.Context) error {
	changed, err := r.Installation.ChartChanges(ctx, r.client, r.Charts)
	if err == nil && len(changed) > 0 {
		err = fmt.Errorf("%w: %s changed since it was made; plan again", plan.ErrStale, phrase.Some(changed))
	}
	return err
}

// applyRememberingCharts stores what the charts generated and then applies the objects. A chart whose namespace the run
// has yet to create is stored as soon as that exists.
func (r *run) applyRememberingCharts(ctx context.Context) error {
	var now, later errgroup.Group
	r.Charts = slices.Clone(r.Charts)
	for i := range r.Charts {
		chart := &r.Charts[i]
		if chart.Memory == nil || len(chart.Namespaces) == 0 {
			continue
		}
		namespace := r.namespaceTask(chart.Namespaces[0])
		if namespace == nil || namespace.Live != nil {
			now.Go(func() error { return r.remember(ctx, chart) })
			continue
		}
		later.Go(func() error {
			<-namespace.exists.settled
			ctx, cancel := afterwards(ctx)
			defer cancel()
			return r.remember(ctx, chart)
		})
	}
	if err := now.Wait(); err != nil {
		// The next run would take an older memory for the truth, and undo this one's values.
		r.abort(err)
	}
	r.applyAll(ctx)
	return later.Wait()
}

func (r *run) remember(ctx context.Context, chart *installation.Chart) (err error) {
	for _, namespace := range chart.Namespaces {
		if err = r.Installation.StoreChart(ctx, r.client, chart, namespace); !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			break
		}
	}
	switch {
	case chart.Found.Version == "" && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
		r.emit(Event{Type: Progress, Message: fmt.Sprintf(
			"warning: kx cannot remember the chart of %q, so the next run takes its generated values from the live objects: %v", chart.Source, err)})
	case err != nil:
		return fmt.Errorf("remembering the chart of %q: %w", chart.Source, err)
	}
	return nil
}

// finishCharts follows a run that succeeded. It notes that the charts are installed, and forgets those that are gone.
func (r *run) finishCharts(ctx context.Context) error {
	var writes errgroup.Group
	for _, chart := range r.Charts {
		if chart.Found.Version != "" && !chart.Found.Installed {
			writes.Go(func() error { return chart.MarkInstalled(ctx, r.client) })
		}
	}
	if namespaces := r.namespacesOfLostCharts(); len(namespaces) > 0 {
		writes.Go(func() error { return r.Installation.ForgetCharts(ctx, r.client, namespaces, r.Charts) })
	}
	if err := writes.Wait(); err != nil {
		return fmt.Errorf("updating what kx remembers of the charts: %w", err)
	}
	return nil
}

// namespacesOfLostCharts returns where the run has pruned objects of a source that is no longer among its charts, or
// that has become another release.
func (r *run) namespacesOfLostCharts() (namespaces []string) {
	if !r.AllCharts {
		return nil
	}
	for _, step := range r.found.Steps {
		source := step.Entry.Source
		if step.Role != plan.RoleRemoval || source == "" {
			continue
		}
		stays := slices.ContainsFunc(r.Steps, func(s *plan.Step) bool { return s.Role == plan.RoleObject && s.Entry.Source == source })
		if !stays || slices.ContainsFunc(r.found.Charts, func(c installation.Chart) bool { return c.Source == source && c.Found.Version == "" }) {
			namespaces = append(namespaces, step.Ref.Namespace)
		}
	}
	return namespaces
}
