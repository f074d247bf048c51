package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/wasm"
)

// inputFlags are the flags that say what to read and how to transform it.
type inputFlags struct {
	in                       engine.Input
	vars, transforms, checks []string
	memory, output           string
	// projects are the values of -c, and envs those of --env.
	projects, envs []string
	// hasSteps is true for a command that runs transforms.
	hasSteps bool
}

// register adds the flags of a command that reads sources and runs checks on them.
func (f *inputFlags) register(cmd *cobra.Command) {
	f.registerSources(cmd)
	f.registerChecks(cmd)
}

// registerIdentity adds the flags that say which installation is meant, for a command that reads no source.
func (f *inputFlags) registerIdentity(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.in.Name, "name", "", "`name` of the installation")
	cmd.Flags().StringVarP(&f.in.Namespace, "namespace", "n", "", "`namespace` of the installation")
	f.registerProject(cmd)
}

func (f *inputFlags) registerSelection(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.in.Only, "only", nil, "take only the sources that match `glob` (repeatable)")
	cmd.Flags().StringSliceVar(&f.in.Skip, "skip", nil, "leave out the sources that match `glob` (repeatable)")
}

func (f *inputFlags) registerChecks(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.checks, "check", nil, "read-only policy to run, as `USE[,key=value...]` (repeatable)")
}

// registerSources adds the flags of a command that reads sources and runs no check.
func (f *inputFlags) registerSources(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.in.Files, "filename", "f", nil, "`file`, directory or URL to read, or - for stdin (repeatable)")
	flags.StringArrayVarP(&f.in.Kustomizations, "kustomize", "k", nil, "kustomization `directory` to build (repeatable)")
	flags.BoolVar(&f.in.EnableHelm, "enable-helm", false, "let kustomizations run helm for their helmCharts")
	flags.BoolFuncP("recursive", "R", "read directories recursively, as kx always does", func(value string) error {
		if value != "true" {
			return errors.New("directories are always read recursively; name the files instead")
		}
		return nil
	})
	flags.StringVar(&f.in.Name, "name", "", "`name` of the installation")
	cobra.CheckErr(errors.Join(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"), cmd.MarkFlagDirname("kustomize")))
	f.registerSteps(cmd)
}

// registerSteps adds the flags that also suit a command whose objects come from another tool.
func (f *inputFlags) registerSteps(cmd *cobra.Command) {
	f.hasSteps = true
	flags := cmd.Flags()
	flags.StringVarP(&f.in.Namespace, "namespace", "n", "", "`namespace` for objects without one")
	flags.StringArrayVarP(&f.transforms, "transform", "t", nil, "transform to run, as `USE[,key=value...]` (repeatable)")
	flags.BoolVar(&f.in.NoDefaultTransforms, "no-default-transforms", false, "do not run strip-crd-status and trim-annotations")
	flags.DurationVar(&f.in.Sandbox.Timeout, "transform-timeout", wasm.DefaultTimeout, "time limit for each step")
	flags.StringVar(&f.memory, "transform-memory", mebibytes(wasm.DefaultMemory), "memory `limit` for each step")
	flags.StringVar(&f.output, "transform-output", mebibytes(wasm.DefaultOutput), "output `limit` for each step")
	flags.Var(choice{&f.in.Sandbox.Runtime, []string{"wazero", "wasmtime"}}, "runtime", "WebAssembly runtime: wazero, wasmtime")
	f.registerProject(cmd)
}

// registerProject adds the flags that choose a project and set its variables.
func (f *inputFlags) registerProject(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.projects, "config", "c", nil, "project `file` (default kx.yaml, if no other input is given)")
	flags.StringArrayVar(&f.vars, "var", nil, "set a variable of kx.yaml, as `key=value` (repeatable)")
	flags.StringArrayVar(&f.in.VarFiles, "var-file", nil, "YAML or JSON `file` that sets variables of kx.yaml (repeatable)")
	flags.StringArrayVar(&f.envs, "env", nil, "environment of kx.yaml, by `name` or glob (repeatable)")
	cobra.CheckErr(errors.Join(
		cmd.MarkFlagFilename("config", "yaml", "yml"), cmd.MarkFlagFilename("var-file", "yaml", "yml", "json"),
		cmd.RegisterFlagCompletionFunc("env", f.completeEnvironment),
	))
}

func (f *inputFlags) completeEnvironment(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	environments, _ := engine.Environments(engine.Input{Project: f.project()}) // nothing to complete, then
	for _, e := range environments {
		names = append(names, cobra.CompletionWithDesc(e.Name, e.Context))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%dMi", bytes>>20) }

// input is for a command that takes one environment at most.
func (f *inputFlags) input(t *view.Terminal) (engine.Input, error) {
	environments, err := f.environments(t)
	if err != nil {
		return engine.Input{}, err
	}
	if len(environments) > 1 {
		return engine.Input{}, fmt.Errorf("--env picks %d environments, and this command takes one", len(environments))
	}
	return environments[0].Input, nil
}

// environments returns those that --env picks. Without that flag it returns one that has no name.
func (f *inputFlags) environments(t *view.Terminal) ([]engine.Environment, error) {
	in, err := f.common(t)
	if err != nil || len(f.envs) == 0 {
		return []engine.Environment{{Input: in}}, err
	}
	return engine.Environments(in, f.envs...)
}

// inputs returns the input of each environment that --env picks, or the only one.
func (f *inputFlags) inputs(t *view.Terminal) (inputs []engine.Input, _ error) {
	environments, err := f.environments(t)
	for _, e := range environments {
		inputs = append(inputs, e.Input)
	}
	return inputs, err
}

// projectInput returns the input that the flags of registerProject describe, with no environment picked.
func (f *inputFlags) projectInput(t *view.Terminal) (in engine.Input, err error) {
	in = f.in
	in.Stdin, in.OnEvent, in.Project, in.Environ = t.In, t.Note, f.project(), os.Environ()
	if len(f.projects) > 1 {
		return in, errors.New("give -c once; to use several projects as one, list them under include in a kx.yaml")
	}
	// An unset shell variable must not turn a run of one source into a run of all.
	if in.Only != nil && len(in.Only) == 0 || in.Skip != nil && len(in.Skip) == 0 {
		return in, errors.New("--only and --skip take the name of a source, and one of them is empty")
	}
	in.Vars, err = parseVars(f.vars)
	return in, err
}

// common returns the whole input, with no environment picked.
func (f *inputFlags) common(t *view.Terminal) (engine.Input, error) {
	in, err := f.projectInput(t)
	if !f.hasSteps {
		return in, err
	}
	errs := make([]error, 6)
	errs[0] = err
	in.Transforms, errs[1] = parseSteps("-t", f.transforms)
	in.Checks, errs[2] = parseSteps("--check", f.checks)
	in.Sandbox.Memory, errs[3] = parseLimit("--transform-memory", f.memory)
	in.Sandbox.Output, errs[4] = parseLimit("--transform-output", f.output)
	if in.Sandbox.Timeout <= 0 {
		errs[5] = errors.New("--transform-timeout must be more than zero, such as 30s")
	}
	return in, errors.Join(errs...)
}

// project returns the project file that the flags mean, or "" for none.
func (f *inputFlags) project() string {
	switch {
	case len(f.projects) > 0 && f.projects[0] != "":
		return f.projects[0]
	case len(f.in.Files)+len(f.in.Kustomizations) > 0:
		return ""
	}
	return defaultProject()
}

func defaultProject() string {
	for _, name := range []string{"kx.yaml", "kx.yml"} {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return ""
}

func parseVars(pairs []string) (map[string]string, error) {
	vars := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, errors.New("--var takes key=value")
		}
		vars[key] = value
	}
	return vars, nil
}

func parseLimit(flag, text string) (int64, error) {
	quantity, err := resource.ParseQuantity(strings.TrimSuffix(text, "B"))
	bytes := quantity.Value()
	// "512m" is half a byte, and "512" hardly more.
	if err != nil || bytes < 1024 {
		return 0, fmt.Errorf("%s takes a size such as 512Mi or 2Gi, not %q", flag, text)
	}
	return bytes, nil
}
