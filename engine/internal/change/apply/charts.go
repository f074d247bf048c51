package apply

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kx-engine/kx/engine/internal/change/hook"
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

// chartMemory stores and deletes what the installation remembers of its charts.
type chartMemory struct{ *run }

// storeDuring stores what the charts generated and then applies the objects. A chart whose namespace the run
// has yet to create is stored as soon as that exists.
func (m chartMemory) storeDuring(ctx context.Context, apply func(context.Context)) error {
	var now, later errgroup.Group
	m.Charts = slices.Clone(m.Charts)
	for i := range m.Charts {
		chart := &m.Charts[i]
		if chart.Memory == nil || len(chart.Namespaces) == 0 {
			continue
		}
		namespace := m.namespaceTask(chart.Namespaces[0])
		if namespace == nil || namespace.Live != nil {
			now.Go(func() error { return m.remember(ctx, chart) })
			continue
		}
		later.Go(func() error {
			<-namespace.exists.settled
			ctx, cancel := afterwards(ctx)
			defer cancel()
			return m.remember(ctx, chart)
		})
	}
	if err := now.Wait(); err != nil {
		// The next run would take an older memory for the truth, and undo this one's values.
		m.abort(err)
	}
	apply(ctx)
	return later.Wait()
}

func (m chartMemory) remember(ctx context.Context, chart *installation.Chart) (err error) {
	for _, namespace := range chart.Namespaces {
		if err = m.Installation.StoreChart(ctx, m.client, chart, namespace); !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			break
		}
	}
	switch {
	// A chart's values can be found again in the live objects, and a script's cannot.
	case chart.Found.Version == "" && chart.Source != installation.RandomSource && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
		m.emit(Event{Type: Progress, Message: fmt.Sprintf(
			"warning: kx cannot remember the chart of %q, so the next run takes its generated values from the live objects: %v", chart.Source, err)})
	case err != nil:
		return fmt.Errorf("remembering the chart of %q: %w", chart.Source, err)
	}
	return nil
}

// finish notes that a chart is installed once all its objects are written. After a run that succeeded, it forgets the
// charts that are gone.
func (m chartMemory) finish(ctx context.Context, succeeded bool) error {
	if stopped(ctx) || m.EndsInstallation() {
		return nil
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	unwritten := map[string]bool{}
	for _, t := range m.tasks {
		if t.Role == plan.RoleObject && (!t.exists.reached() || t.IsHook && hook.StateOf(t.Entry).Unfinished()) {
			unwritten[t.planned.Source] = true
		}
	}
	var writes errgroup.Group
	for _, chart := range m.Charts {
		if chart.Found.Version != "" && !chart.Found.Installed && !unwritten[chart.Source] {
			writes.Go(func() error { return chart.MarkInstalled(ctx, m.client) })
		}
	}
	if namespaces := m.namespacesOfLostCharts(); succeeded && len(namespaces) > 0 {
		writes.Go(func() error { return m.forget(ctx, namespaces) })
	}
	if err := writes.Wait(); err != nil {
		return fmt.Errorf("updating what kx remembers of the charts: %w", err)
	}
	return nil
}

// forget deletes the memories of the charts that are gone. Where data is kept they stay, since they hold its passwords.
func (m chartMemory) forget(ctx context.Context, namespaces []string) error {
	record := m.Record()
	installed := map[string]bool{m.Installation.ChartSecret("random", installation.RandomSource): !m.EndsInstallation()}
	for _, chart := range m.Charts {
		installed[chart.Secret] = true
	}
	for _, source := range record.Sources {
		installed[source.Memory] = true
	}
	return m.Installation.ForgetOtherCharts(ctx, m.client, namespaces, installed, func(namespace string) bool {
		// A memory lives with the inventory if its chart's namespace refused it.
		return slices.ContainsFunc(record.Kept, func(kept installation.Entry) bool {
			return kept.Namespace == namespace || namespace == m.Installation.Namespace
		})
	})
}

// namespacesOfLostCharts returns where the run has removed kept data, or objects of a chart that is gone or has become
// another release. It is empty if the run leaves out a chart whose memory the inventory does not name.
func (m chartMemory) namespacesOfLostCharts() (namespaces []string) {
	for _, entry := range m.Retained {
		if m.layout().Charts[entry.Source] && m.Record().Source(entry.Source).Memory == "" && !m.AllCharts {
			return nil
		}
	}
	for _, step := range m.found.Steps {
		source := step.Entry.Source
		if step.Role != plan.RoleRemoval || step.Action == plan.Unchanged || source == "" {
			continue
		}
		stays := slices.ContainsFunc(m.Steps, func(s *plan.Step) bool {
			return s.Role == plan.RoleObject && !s.IsDeleteHook() && s.Entry.Source == source
		})
		isNewRelease := slices.ContainsFunc(m.found.Charts, func(c installation.Chart) bool { return c.Source == source && c.Found.Version == "" })
		if !stays || isNewRelease || step.Entry.Kept {
			namespaces = append(namespaces, step.Ref.Namespace)
		}
	}
	return namespaces
}
