package guard

import (
	"fmt"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/engine/internal/cluster/installation"
	"github.com/kx-engine/kx/engine/internal/cluster/ownership"
	"github.com/kx-engine/kx/internal/phrase"
)

// rule is one reason not to delete an object.
type rule struct {
	name string
	// causes are the sorts of deletion that it speaks of.
	causes  Cause
	outcome Outcome
	// objects returns the reason if the rule applies, and else "".
	objects func(*subject) string
	// override is the option that deletes the object all the same, if there is one.
	override string
}

const (
	adopt   = "PlanOptions.Adopt"
	cascade = "PlanOptions.AllowCascade"

	anyCause = Removal | Replacement | HookPolicy | Superseded | Comparison
	leaving  = Removal | Comparison
)

// rules is the one table of deletion rules. The first that objects decides, and an object that none objects to is
// deleted. docs/pruning.md lists them in the same order.
var rules = []rule{
	// What is not this installation's.
	{"storage", Removal, Forget, isStorage, ""},
	{"unlabelled", Removal, Forget, lostItsLabel, ""},
	{"recreated", Removal, Forget, wasCreatedAnew, ""},
	{"foreign", Removal, Refuse, belongsToAnother, adopt},
	{"never-applied", Removal, Forget, wasNeverApplied, adopt},
	{"taken-over", Removal | Replacement | HookPolicy, Release, wasTakenOver, adopt},

	// What was asked to stay.
	{"orphan", Removal, Release, isOrphaned, ""},
	{"keep", anyCause, Release, isMarkedKeep, ""},
	{"keep-crds", leaving, Release, isKeptDefinition, ""},
	{"uninstalled-hook", Removal, Release, isHookOfUninstalledChart, ""},

	// What others made or depend on.
	{"preexisting", leaving, Release, wasThereBefore, ""},
	{"controlled", Removal, Release, hasForeignController, ""},
	{"others-keys", Removal | Replacement, Release, hasOthersKeys, adopt},
	{"needed", Removal | Replacement, Postpone, holdsWhatStays, ""},

	// Data.
	{"data", anyCause, Keep, isProtectedData, cascade},
	{"in-use", Removal, Keep, isKeptAndInUse, ""},
	{"password", Removal, Keep, opensKeptData, cascade},

	// What would go along with the object.
	{"holds-keep", anyCause, Release, holdsMarkedKeep, ""},
	{"holds-data", anyCause, Keep, holdsData, cascade},
	{"holds-others", anyCause, Refuse, holdsOthersObjects, cascade},
	{"blind", anyCause, Refuse, cannotBeSeenInto, cascade},
	{"unplanned", anyCause, Refuse, touchesUnplannedData, ""},
}

// when returns the reason if the condition holds.
func when(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}

func isStorage(s *subject) string {
	return when(installation.IsStorage(s.Live), "it is part of an installation's inventory, which goes only with that installation")
}

func lostItsLabel(s *subject) string {
	marked := s.plan.IsMember(s.Live) || s.Entry.IsDependent() || isInherited(s)
	return when(s.plan.Named() && !marked, "it is no longer marked as this installation's")
}

// isInherited reports whether the object still belongs to the Helm release that the installation adopted.
func isInherited(s *subject) bool {
	release := s.Live.Annotation("meta.helm.sh/release-namespace") + "/" + s.Live.Annotation("meta.helm.sh/release-name")
	return s.Entry.HelmRelease == release && s.Live.Label(installation.PartOfLabel) == ""
}

func wasCreatedAnew(s *subject) string {
	return when(s.Entry.UID != "" && s.Entry.UID != s.Live.UID(), "someone else created it anew")
}

// belongsToAnother and wasNeverApplied stand in for the label where an installation has no name.
func belongsToAnother(s *subject) string {
	owner := s.plan.Owner(s.Live)
	return when(s.byInputAlone() && owner != "", "it belongs to "+owner)
}

func wasNeverApplied(s *subject) string {
	return when(s.byInputAlone() && !ownership.AppliedByKx(s.Live), "kx never applied it")
}

func (s *subject) byInputAlone() bool {
	return !s.plan.Named() && !s.plan.Options.Adopt && !s.Entry.IsDependent()
}

func isOrphaned(s *subject) string {
	return when(s.plan.Options.Orphan, "PlanOptions.Orphan leaves every object running")
}

func isMarkedKeep(s *subject) string {
	return when(s.MarkedKeep(s.Live), "it is marked to be kept (kx/keep)")
}

func isKeptDefinition(s *subject) string {
	return when(s.plan.Options.KeepCRDs && s.IsDefinition(), "PlanOptions.KeepCRDs keeps it")
}

// isHookOfUninstalledChart follows Helm. Charts make an object a hook so that it outlives them.
func isHookOfUninstalledChart(s *subject) string {
	uninstalled := !s.plan.Automatic && slices.Contains(s.plan.Uninstalls, s.Entry.Source)
	return when(uninstalled && isHook(s.Live) && !s.IsContainer() && !isData(s.ID()), "a chart's hook outlives the chart, as under Helm")
}

var systemNamespaces = []string{"default", "kube-system", "kube-public", "kube-node-lease"}

func wasThereBefore(s *subject) string {
	return when(s.Entry.Preexisting || s.IsNamespace() && slices.Contains(systemNamespaces, s.Ref.Name), "it was there before the installation")
}

func hasForeignController(s *subject) string {
	controller := s.Live.Query("metadata.ownerReferences.#(controller==true)")
	if !controller.Exists() || s.steps[controller.Get("uid").Str] != nil || s.Entry.IsDependent() {
		return ""
	}
	return fmt.Sprintf("%s %s controls it", controller.Get("kind").Str, controller.Get("name").Str)
}

// holdsWhatStays names something of the installation that stays, and lives in a Namespace or CRD.
func holdsWhatStays(s *subject) string {
	switch {
	case !s.IsContainer():
		return ""
	case s.plan.IsHome(s.Step) && !s.plan.EndsInstallation():
		return "it holds the inventory"
	case s.Cause == Replacement:
		return "" // the run creates the members anew
	}
	for _, step := range s.plan.Steps {
		if step.Role == plan.RoleObject && !step.IsDeleteHook() && s.contains(step.ID()) {
			return "it holds " + step.Ref.String()
		}
	}
	for _, entry := range s.plan.Retained {
		if !entry.Kept && s.contains(entry.Ref().ID()) {
			return "it holds " + entry.Ref().String()
		}
	}
	return ""
}

func holdsMarkedKeep(s *subject) string {
	marked := s.fallout().MarkedKeep
	return when(len(marked) > 0, "it holds "+phrase.Some(marked)+", which kx/keep protects")
}

func holdsOthersObjects(s *subject) string {
	others := s.fallout().Others
	return when(len(others) > 0 && !s.mayDestroy(s.ID()), "deleting it would take along "+phrase.Some(others))
}

func cannotBeSeenInto(s *subject) string {
	fallout := s.fallout()
	return when(fallout.Blind && !s.mayDestroy(s.ID()),
		"kx cannot see what deleting it would take along, since it cannot list "+phrase.Some(fallout.Unlisted))
}

// touchesUnplannedData objects to data that has come since the plan. Nobody has agreed to lose it, and the inventory
// would not list it as kept.
func touchesUnplannedData(s *subject) string {
	if !s.Planned {
		return ""
	}
	fallout := s.fallout()
	unnamed := slices.Clone(fallout.Data)
	for _, kept := range fallout.KeptData {
		unnamed = append(unnamed, kept.Ref().String())
	}
	unnamed = slices.DeleteFunc(unnamed, func(name string) bool {
		return slices.Contains(s.TakesAlong, name) || slices.Contains(s.Spares, name)
	})
	return when(len(unnamed) > 0, "it has come to hold "+phrase.Some(unnamed)+", which the plan did not name; plan again")
}
