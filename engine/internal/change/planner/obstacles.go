package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/change/graph"
	"github.com/kx-engine/kx/engine/internal/change/obstacle"
	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/refusal"
	"github.com/kx-engine/kx/engine/internal/cluster/ssa"
	"github.com/kx-engine/kx/internal/object"
)

// A dry run meets the cluster as it is now, and so may be refused because of a member that the run changes or deletes. The
// code here runs once every step is decided. It puts such a member first, or else says what to do about it.

// ordering has put each step behind the members that stand in its way.
type ordering struct {
	*removals
	// steps has the items of all the plan's steps. The fields below hold indexes into it.
	steps []*item
	// admission has the indexes of the live webhook configurations, policies and bindings.
	admission []int
	// limits has those of the quotas and the like that the run changes or deletes.
	limits []int
	// named has all that the run changes or deletes by name, and departing those that it deletes by namespace.
	named, departing map[string][]int
	// freed has what those hold now and will not hold afterwards.
	freed map[obstacle.Holding]int
	// spent has the departing members whose share of a quota is promised to a step.
	spent map[int]bool
}

var limitKinds = []string{"ResourceQuota", "LimitRange", "StorageClass"}

func order(ctx context.Context, guarded *removals) *ordering {
	o := &ordering{removals: guarded, steps: guarded.all(), freed: map[obstacle.Holding]int{}, spent: map[int]bool{}, named: map[string][]int{}, departing: map[string][]int{}}
	for i, it := range o.steps {
		if it.Live != nil && graph.ClassOf(it.ID()) == graph.ClassWebhook {
			o.admission = append(o.admission, i)
		}
		if it.Live == nil || it.Action != plan.Delete && (it.Role != plan.RoleObject || !it.Writes() || it.Repeat || it.IsDeleteHook()) {
			continue
		}
		o.named[it.Ref.Name] = append(o.named[it.Ref.Name], i)
		if it.Action == plan.Delete {
			o.departing[it.Ref.Namespace] = append(o.departing[it.Ref.Namespace], i)
		}
		if slices.Contains(limitKinds, it.Ref.Kind) {
			o.limits = append(o.limits, i)
		}
		kept := obstacle.Holdings(it.future())
		for _, holding := range obstacle.Holdings(it.Live) {
			if !slices.Contains(kept, holding) {
				o.freed[holding] = i
			}
		}
	}
	for _, it := range o.steps {
		if it.Role != plan.RoleObject {
			continue
		}
		if len(o.freed) > 0 && it.Writes() {
			o.awaitHoldings(ctx, it)
		}
		switch {
		case it.refusal == nil || it.failed():
		case refusal.Is(it.refusal, refusal.WebhookDown):
			o.passDeadWebhook(it)
		case len(it.Behind) > 0 || o.awaitRule(it) || o.awaitQuota(it):
			it.Checked = o.about(it).checkLocally(ctx)
		case !it.failed():
			o.about(it).rejected(it.refusal)
		}
	}
	return o
}

// future returns the object as it will be, as far as that is known.
func (it *item) future() object.JSON {
	if it.result != nil && it.Action == plan.Update {
		return it.result
	}
	return object.JSON(it.Body)
}

// awaitHoldings puts a step behind the members that give up a value that it asks for.
func (o *ordering) awaitHoldings(ctx context.Context, it *item) {
	body := object.JSON(it.Body)
	for _, holding := range obstacle.Holdings(body) {
		if holder, freed := o.freed[holding]; freed && o.steps[holder] != it && o.standBehind(it, holder, "holds "+holding.What) {
			body = ssa.WithoutHeldAddresses(body, o.steps[holder].Live)
		}
	}
	// A Service gets its addresses before it is validated, so their refusal may hide a mistake.
	if it.refusal == nil || len(it.Behind) == 0 || it.Ref.Kind != "Service" || it.Late || refusal.Is(it.refusal, refusal.WebhookDown) {
		return
	}
	var rejection error
	if it.Action == plan.Replace {
		rejection = ssa.CheckReplacement(ctx, o.Server, it.Target(), body, it.Live)
	} else {
		_, rejection = o.about(it).dryRun(ctx, body, true)
	}
	it.refusal, it.Checked = rejection, plan.CheckedSchema
	if rejection != nil && !o.awaitRule(it) && !o.awaitQuota(it) {
		o.about(it).rejected(rejection)
	}
}

// refusedObject returns what package obstacle needs to know of a step that was refused.
func (it *item) refusedObject() object.JSON {
	if it.Live != nil {
		return it.Live
	}
	return it.wanted.encoded
}

// awaitRule puts a step behind the members whose present rules refuse it, and reports whether there are any.
func (o *ordering) awaitRule(it *item) (found bool) {
	refused := it.refusedObject()
	consider := func(i int, why string) {
		if other := o.steps[i]; other != it && other.changesRules() {
			found = o.standBehind(it, i, why) || found
		}
	}
	for _, i := range slices.Concat(o.admission, o.limits) {
		if rule := o.steps[i].Live; obstacle.SetsRule(rule, refused, it.refusal) {
			consider(i, "refuses it")
			namespace, name := obstacle.Parameters(rule)
			for _, j := range o.named[name] {
				if namespace == "" || namespace == o.steps[j].Ref.Namespace {
					consider(j, "refuses it")
				}
			}
		}
	}
	for _, name := range refusal.RivalNames(it.refusal) {
		for _, i := range o.named[name] {
			if obstacle.IsRival(o.steps[i].Live, refused, it.refusal) {
				consider(i, "clashes with it")
			}
		}
	}
	return found
}

// changesRules is false where a step does not write, only touches an object's metadata, or renews its certificate.
func (it *item) changesRules() bool {
	return it.Action == plan.Delete || it.Writes() && slices.ContainsFunc(it.Diff, func(change diff.Field) bool {
		return !strings.HasPrefix(change.Path, "metadata") && !strings.HasSuffix(change.Path, ".caBundle")
	})
}

// awaitQuota puts a step behind departing members that free enough of the quota that refuses it.
func (o *ordering) awaitQuota(it *item) bool {
	shortage := obstacle.ShortageOf(it.refusal)
	if it.Action == plan.Replace {
		shortage.Relieve(it.Resource, it.Live)
	}
	var needed []int
	for _, i := range o.departing[it.Ref.Namespace] {
		if shortage.Met() {
			break
		}
		if other := o.steps[i]; !o.spent[i] && shortage.Relieve(other.Resource, other.Live) {
			needed = append(needed, i)
		}
	}
	if len(needed) == 0 || !shortage.Met() {
		return false
	}
	for _, i := range needed {
		o.spent[i] = true
		o.standBehind(it, i, "uses up its quota")
	}
	return !it.failed()
}

// passDeadWebhook handles a step whose webhook does not answer. Apply retries that anyway, so order matters only where the
// webhook's configuration departs, or itself waits for the step.
func (o *ordering) passDeadWebhook(it *item) {
	for _, i := range o.admission {
		config := o.steps[i]
		if !it.Writes() || !obstacle.SetsRule(config.Live, it.refusedObject(), it.refusal) {
			continue
		}
		switch waits := o.waitsFor(config, it); {
		case config.Action == plan.Delete || waits && config.changesRules():
			o.standBehind(it, i, "calls a webhook that does not answer")
		case waits:
			it.warn(ruleInTheWay, "%s sends it to a webhook that does not answer, and that may need it in order to start; if apply "+
				"waits for that webhook, delete the configuration, and the next run will create it again", config.Ref)
		}
	}
}

const ruleInTheWay = "in-the-way"

// standBehind makes a step wait for the member at an index, and reports whether it can. why says what that member does.
func (o *ordering) standBehind(it *item, index int, why string) bool {
	other := o.steps[index]
	if slices.Contains(it.Behind, index) {
		return true
	}
	if other.node != nil && graph.ClassOf(other.ID()) == graph.ClassWebhook {
		// A configuration follows its backend only so as not to block it, and this one does that already.
		other.After = slices.DeleteFunc(other.After, func(edge plan.Edge) bool {
			declared := slices.ContainsFunc(other.node.After, func(e graph.Edge) bool { return e.Declared && e.To.Index == edge.Step })
			return !declared && o.waitsFor(o.steps[edge.Step], it)
		})
	}
	report := func(format string, args ...any) {
		if it.refusal != nil {
			it.fail(ruleInTheWay, nil, format, args...)
		} else {
			it.warn(ruleInTheWay, format, args...)
		}
	}
	switch {
	case other.Action == plan.Delete && other.mayHoldData():
		report("%s %s, and may hold data, so kx deletes it only once all else has succeeded; delete it yourself, or first "+
			"apply the input without this object", other.Ref, why)
		return false
	case o.waitsFor(other, it):
		report("%s %s, and cannot change before this object has; make the change in two runs", other.Ref, why)
		return false
	case other.Action == plan.Delete && !other.goesFirst:
		other.goesFirst = true
		other.because("it is deleted first, since it stands in the way of %s", it.Ref)
	}
	it.Behind = append(it.Behind, index)
	it.because("goes after %s, which %s until then", other.Ref, why)
	return true
}

var dataKinds = []string{"PersistentVolumeClaim", "PersistentVolume", "Secret", "StatefulSet"}

// mayHoldData reports whether deleting an object could lose what no manifest brings back.
func (it *item) mayHoldData() bool {
	return it.IsContainer() || len(it.TakesAlong) > 0 || slices.Contains(dataKinds, it.Ref.Kind) || graph.ClassOf(it.ID()) == graph.ClassCustom
}

// waitsFor reports whether one step is another, or waits for it through any number of steps.
func (o *ordering) waitsFor(from, to *item) bool {
	seen := map[*item]bool{}
	var visit func(*item) bool
	visit = func(it *item) bool {
		if it == to || seen[it] {
			return it == to
		}
		seen[it] = true
		return slices.ContainsFunc(it.After, func(edge plan.Edge) bool { return visit(o.steps[edge.Step]) }) ||
			slices.ContainsFunc(it.Behind, func(i int) bool { return visit(o.steps[i]) })
	}
	return visit(from)
}
