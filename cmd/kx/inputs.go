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
}

func (f *inputFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.in.Files, "filename", "f", nil, "`file`, directory or URL to read, or - for stdin (repeatable)")
	flags.StringArrayVarP(&f.in.Kustomizations, "kustomize", "k", nil, "kustomization `directory` to build (repeatable)")
	flags.BoolP("recursive", "R", false, "has no effect: directories are always read recursively")
	flags.StringVar(&f.in.Name, "name", "", "`name` of the installation")
	cobra.CheckErr(errors.Join(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"), cmd.MarkFlagDirname("kustomize")))
	f.registerSteps(cmd)
}

// registerSteps adds the flags that also suit a command whose objects come from another tool.
func (f *inputFlags) registerSteps(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.in.Project, "config", "c", "", "project `file` (default kx.yaml, if no other input is given)")
	flags.StringVarP(&f.in.Namespace, "namespace", "n", "", "`namespace` for objects without one")
	flags.StringArrayVar(&f.vars, "var", nil, "set a variable of kx.yaml, as `key=value` (repeatable)")
	flags.StringArrayVarP(&f.transforms, "transform", "t", nil, "transform to run, as `USE[,key=value...]` (repeatable)")
	flags.StringArrayVar(&f.checks, "check", nil, "read-only policy to run, as `USE[,key=value...]` (repeatable)")
	flags.BoolVar(&f.in.NoDefaultTransforms, "no-default-transforms", false, "do not run strip-crd-status and trim-annotations")
	flags.DurationVar(&f.in.Sandbox.Timeout, "transform-timeout", wasm.DefaultTimeout, "time limit for each step")
	flags.StringVar(&f.memory, "transform-memory", mebibytes(wasm.DefaultMemory), "memory `limit` for each step")
	flags.StringVar(&f.output, "transform-output", mebibytes(wasm.DefaultOutput), "output `limit` for each step")
	flags.Var(choice{&f.in.Sandbox.Runtime, []string{"wazero", "wasmtime"}}, "runtime", "WebAssembly runtime: wazero, wasmtime")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml"))
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%dMi", bytes>>20) }

func (f *inputFlags) input(t *view.Terminal) (engine.Input, error) {
	in := f.in
	in.Stdin, in.OnEvent = t.In, t.Note
	if in.Project == "" && len(in.Files) == 0 && len(in.Kustomizations) == 0 {
		in.Project = defaultProject()
	}
	errs := make([]error, 6)
	in.Vars, errs[0] = parseVars(f.vars)
	in.Transforms, errs[1] = parseSteps("-t", f.transforms)
	in.Checks, errs[2] = parseSteps("--check", f.checks)
	in.Sandbox.Memory, errs[3] = parseLimit("--transform-memory", f.memory)
	in.Sandbox.Output, errs[4] = parseLimit("--transform-output", f.output)
	if in.Sandbox.Timeout <= 0 {
		errs[5] = errors.New("--transform-timeout must be more than zero, such as 30s")
	}
	return in, errors.Join(errs...)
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
