// Package flagname words the library's messages for the command line. The library knows nothing of flags, so its messages
// name the Go option, as in "use PlanOptions.Adopt". The command prints that as "use --adopt".
package flagname

import (
	"regexp"

	"github.com/kx-engine/kx/engine"
)

// Flags gives the flag that stands for each option. Keep it sorted.
var Flags = map[string]string{
	"ApplyOptions.Concurrency":          "--concurrency",
	"ApplyOptions.NoWait":               "--wait=false",
	"ApplyOptions.RollbackOnFailure":    "--rollback-on-failure",
	"ApplyOptions.RollbackTimeout":      "--rollback-timeout",
	"ApplyOptions.Timeout":              "--timeout",
	"ChartOptions.APIVersions":          "--api-versions",
	"ChartOptions.KubeVersion":          "--kube-version",
	"ChartOptions.Regenerate":           "--regenerate",
	"HelmImport.Chart":                  "--chart",
	"HelmImport.Namespace":              "-n",
	"HelmImport.PlainHTTP":              "--plain-http",
	"HelmImport.Project":                "-c",
	"HelmImport.Repo":                   "--repo",
	"Input.Checks":                      "--check",
	"Input.EnableHelm":                  "--enable-helm",
	"Input.Environment":                 "--env",
	"Input.Fetch":                       "--fetch",
	"Input.Files":                       "-f",
	"Input.Kustomizations":              "-k",
	"Input.Mirrors":                     "--mirror",
	"Input.Name":                        "--name",
	"Input.Namespace":                   "-n",
	"Input.NoDefaultTransforms":         "--no-default-transforms",
	"Input.Only":                        "--only",
	"Input.Project":                     "-c",
	"Input.Skip":                        "--skip",
	"Input.Transforms":                  "-t",
	"Input.VarFiles":                    "--var-file",
	"Input.Vars":                        "--var",
	"Limits.Memory":                     "--transform-memory",
	"Limits.Output":                     "--transform-output",
	"Limits.Timeout":                    "--transform-timeout",
	"LintOptions.CRDs":                  "--crds",
	"LintOptions.KubeVersion":           "--kube-version",
	"LintOptions.Schemas":               "--schemas",
	"LockOptions.Check":                 "--check",
	"LockOptions.Environments":          "--env",
	"LockOptions.Update":                "--update",
	"PlanOptions.Adopt":                 "--adopt",
	"PlanOptions.AllowCascade":          "--allow-cascade",
	"PlanOptions.Cascade":               "--allow-cascade",
	"PlanOptions.Concurrency":           "--concurrency",
	"PlanOptions.ForceConflicts":        "--force-conflicts",
	"PlanOptions.ForcePrune":            "--force-prune",
	"PlanOptions.KeepCRDs":              "--keep-crds",
	"PlanOptions.NoFastPath":            "--no-fast-path",
	"PlanOptions.NoHooks":               "--no-hooks",
	"PlanOptions.NoPrune":               "--prune=false",
	"PlanOptions.Orphan":                "--orphan",
	"PlanOptions.ReplaceImmutable":      "--replace-immutable",
	"PlanOptions.RunTests":              "--run-tests",
	"SandboxOptions.Memory":             "--transform-memory",
	"SandboxOptions.Output":             "--transform-output",
	"SandboxOptions.Runtime":            "--runtime",
	"SandboxOptions.Timeout":            "--transform-timeout",
	"SaveOptions.AllowPlaintextSecrets": "--allow-plaintext-secrets",
	"SaveOptions.Key":                   "KX_PLAN_KEY",
	"UpdateOptions.Environments":        "--env",
}

// dottedName takes in a whole path, so that a chart's .Values.Input.Name is not mistaken for Input.Name.
var dottedName = regexp.MustCompile(`[\w./-]*[a-z]\.[A-Z]\w*(\.\w+)*`)

// Text returns a message with flags in place of options.
func Text(message string) string {
	return dottedName.ReplaceAllStringFunc(message, func(name string) string {
		if flag, isOption := Flags[name]; isOption {
			return flag
		}
		return name
	})
}

// InFindings rewords the findings in place.
func InFindings(findings []engine.Finding) {
	for i := range findings {
		findings[i].Message = Text(findings[i].Message)
	}
}

// InPlan rewords a plan's messages in place. The values in its diffs are the user's, and stay as they are.
func InPlan(plan *engine.Plan) {
	InFindings(plan.Warnings)
	InFindings(plan.Findings)
	for i := range plan.Changes {
		plan.Changes[i].Reason = Text(plan.Changes[i].Reason)
	}
	for i := range plan.Risks {
		plan.Risks[i].Message = Text(plan.Risks[i].Message)
	}
}
