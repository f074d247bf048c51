//go:build !unix

package controlplane

import (
	"fmt"
	"os/exec"
)

func joinGroup(*exec.Cmd, int) error {
	return fmt.Errorf("%w: the test control plane needs Linux or macOS", ErrNoBinaries)
}
