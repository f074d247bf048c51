package main

import (
	"fmt"
	"os"

	"github.com/kx-engine/kx/engine"
)

func underArgoCD() bool { return os.Getenv("ARGOCD_APP_NAME")+os.Getenv("ARGOCD_APP_NAMESPACE") != "" }

// refuseUnpickedUnderArgoCD keeps Argo CD from syncing a project's defaults, and pruning what an environment adds.
func refuseUnpickedUnderArgoCD(in engine.Input) error {
	if !underArgoCD() || in.Environment != "" {
		return nil
	}
	if err := refuseUnpicked(in); err != nil {
		return fmt.Errorf("%w; with kx's plugin, set KX_ENV in the Application's plugin.env", err)
	}
	return nil
}
