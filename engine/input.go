package engine

import (
	"context"
	"io"
	"time"

	"sigs.k8s.io/kustomize/kyaml/kio"

	"github.com/kx-engine/kx/engine/internal/loader"
)

// Input says what to read and how to transform it. What is set here comes after, or overrides, what Project says.
type Input struct {
	// Project is the path of a kx.yaml.
	Project string
	// Files are files, directories, http(s) URLs, or "-" for Stdin. A URL may end in "#sha256=HEX".
	Files []string
	// Kustomizations are directories to build as kustomize does.
	Kustomizations []string
	// EnableHelm lets kustomizations run the helm on PATH for their helmCharts.
	EnableHelm bool
	Charts     ChartOptions
	Stdin      io.Reader

	// Name names the installation.
	Name string
	// Namespace is for objects without one.
	Namespace string
	// Environment picks one of the project's environments. Connecting to its context is up to the caller: see Environments.
	Environment string
	// Only and Skip limit a call to some sources, by globs on their names. A plan neither writes nor removes the members of
	// the others.
	Only, Skip []string
	// Vars set the project's variables. They override VarFiles, which are YAML or JSON files, and those override the
	// KX_VAR_name entries of Environ, which has the form of os.Environ.
	Vars              map[string]string
	VarFiles, Environ []string
	// Offline fetches nothing and does not run sops. What is vendored, or both pinned and cached, is still used.
	Offline bool
	// Mirrors stand in for some addresses. Unless Fetch is set, nothing else is then downloaded.
	Mirrors []Mirror
	// Fetch allows downloads from any address where that is not the default: beside Mirrors, and for a whole repository.
	Fetch bool

	Transforms []Step
	// Checks are read-only steps that run on the transformed objects.
	Checks []Step
	// NoDefaultTransforms turns off strip-crd-status and trim-annotations.
	NoDefaultTransforms bool
	Sandbox             SandboxOptions

	// OnEvent, if set, hears of progress.
	OnEvent func(Event)

	shared     *loader.Shared // set by Environments
	chartTests bool           // set by Plan
}

// Step is a transform or a check: one of Use, Func and Filter.
type Step struct {
	// Use is a built-in, a script (.py, .ts, .js or .star, with :FUNCTION to pick one), a .wasm file, an https URL or
	// an oci reference.
	Use string
	// Dir is the project's folder: Use and Files are relative to it, and a script's imports and data files must be
	// inside it. Empty means the working directory.
	Dir string
	// Func gets the selected objects, which it may change, and returns those that stand in their place. Their numbers
	// are int64 and float64. It runs outside the sandbox, and an error fails the run.
	Func func(ctx context.Context, objects []map[string]any) ([]map[string]any, error)
	// Filter is like Func, for a filter of the kyaml library.
	Filter kio.Filter
	// Name is for messages. It defaults to the built-in's or the file's.
	Name string
	// With holds the step's settings.
	With map[string]any
	// Select and Exclude narrow the objects that the step sees.
	Select, Exclude *Selector
	// Protocol is "krm" or "each", for a module that does not say.
	Protocol string
	// SHA256 pins the module. A URL needs it.
	SHA256 string
	// Files are data files that the step may read.
	Files []string
	// Allow confines the step. If it is nil, a fetched step gets safe defaults, and any other may do anything.
	Allow *Allow
	// Only the project's own lint.disable silences a check. With Enforce not even that does, and with Ignorable the
	// annotation kx/lint-ignore and included projects do too.
	Enforce, Ignorable bool
}

// Selector matches the objects that fit every part that is set. The first four are globs, or several with commas
// between them. The core API group is "core".
type Selector struct {
	Group, Kind, Name, Namespace string
	// Labels have globs as values.
	Labels map[string]string
}

// SandboxOptions chooses the WebAssembly runtime and the limits on each step. Zero values mean the defaults.
type SandboxOptions struct {
	// Runtime is "wazero", or "wasmtime" in a build with that tag.
	Runtime string
	Timeout time.Duration
	// Memory and Output are in bytes.
	Memory, Output int64
	// FixedRandomValues gives a transform's named random values the same text on every run, so that a test can expect
	// them. Anyone can work them out, so a run with a cluster refuses them.
	FixedRandomValues bool
}
