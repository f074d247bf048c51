package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kx-engine/kx/engine"
)

// planFlags say what a plan may do. plan and apply share them.
type planFlags struct {
	options engine.PlanOptions
	prune   bool
	detail  bool
	// cascade has true, false, or the objects that --allow-cascade names.
	cascade []string
}

// registerRemoval adds the flags that delete has too.
func (f *planFlags) registerRemoval(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Adopt, "adopt", false, "take over objects of another installation, Helm, Argo CD or Flux")
	flags.StringSliceVar(&f.cascade, "allow-cascade", nil,
		"allow deleting data, and taking others' objects along; =`KIND/NAME` allows it for that object only (repeatable)")
	flags.Lookup("allow-cascade").NoOptDefVal = "true"
	flags.BoolVar(&f.options.ForcePrune, "force-prune", false, "prune even where that looks like an accident, as when a file has become empty")
	flags.BoolVar(&f.options.NoHooks, "no-hooks", false, "run none of the charts' hooks")
	flags.BoolVar(&f.options.KeepCRDs, "keep-crds", false, "leave CRDs in the cluster that would be deleted")
	flags.IntVar(&f.options.Concurrency, "concurrency", 32, "requests in flight")
	flags.BoolVar(&f.detail, "detail", false, "show every object and field of the plan")
}

func (f *planFlags) register(cmd *cobra.Command) {
	f.registerRemoval(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.ForceConflicts, "force-conflicts", false, "take fields from other managers")
	flags.BoolVar(&f.options.ReplaceImmutable, "replace-immutable", false, "delete and create objects whose immutable fields change")
	flags.BoolVar(&f.options.NoFastPath, "no-fast-path", false, "dry-run every object, even those that the inventory shows unchanged")
}

func (f *planFlags) registerPrune(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.prune, "prune", true, "delete members that are no longer in the input")
}

func (f *planFlags) registerTests(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.RunTests, "run-tests", false, "run the test hooks of changed charts once all is ready")
}

func (f *planFlags) planOptions() (engine.PlanOptions, error) {
	f.options.Cascade = nil
	for _, value := range f.cascade {
		if all, err := strconv.ParseBool(value); err == nil {
			f.options.AllowCascade = all
		} else {
			f.options.Cascade = append(f.options.Cascade, value)
		}
	}
	f.options.NoPrune = !f.prune
	if f.options.Concurrency < 1 {
		return f.options, errors.New("--concurrency must be at least 1")
	}
	return f.options, nil
}
