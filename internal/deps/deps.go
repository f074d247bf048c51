//go:build deps

// Package deps keeps modules in go.mod until the code that needs them is there.
package deps

import (
	_ "github.com/Masterminds/semver/v3"
	_ "github.com/Masterminds/sprig/v3"
	_ "github.com/evanw/esbuild/pkg/api"
	_ "helm.sh/helm/v4/pkg/chart/common/util"
	_ "helm.sh/helm/v4/pkg/chart/v2/loader"
	_ "helm.sh/helm/v4/pkg/chart/v2/util"
	_ "helm.sh/helm/v4/pkg/engine"
	_ "helm.sh/helm/v4/pkg/release/v1/util"
	_ "k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	_ "k8s.io/pod-security-admission/policy"
	_ "sigs.k8s.io/kustomize/kyaml/kio"
	_ "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)
