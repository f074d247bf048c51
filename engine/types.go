package engine

import (
	"context"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/loader"
	"github.com/kx-engine/kx/engine/internal/typings"
)

// Typings describes objects to a transform's type checker, as the module "k8s".
type Typings struct {
	// TypeScript is the text of k8s.d.ts, and Python that of k8s.pyi.
	TypeScript, Python string
	// Findings are the errors that may have hidden a CRD.
	Findings Findings
}

// Types describes Kubernetes' own kinds, and those that the input's CRDs define. The input may be empty.
func Types(ctx context.Context, in Input) (*Typings, error) {
	var objects []*manifest.Object
	var problems Findings
	if in.Project != "" || len(in.Files)+len(in.Kustomizations) > 0 {
		bundle, err := in.internal().Inspect(ctx, loader.NoChecks)
		if err != nil {
			return nil, publicError(err, nil)
		}
		objects = bundle.Objects
		for _, f := range findings(bundle.Findings) {
			if f.Severity == SeverityError {
				problems = append(problems, f)
			}
		}
	}
	return &Typings{TypeScript: typings.TypeScript(objects), Python: typings.Python(objects), Findings: problems}, nil
}
