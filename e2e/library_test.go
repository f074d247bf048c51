package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/internal/testing/controlplane"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

// From another module, the compiler refuses any use of an internal package.
func TestLibraryFromAnotherModule(t *testing.T) {
	s := beginAlone(t, controlplane.Options{})
	root := testenv.Root(t)
	s.copyExamples()
	requirements := strings.Replace(readFile(t, filepath.Join(root, "go.mod")), "module "+module, "module example.com/installer", 1)
	s.write("go.mod", requirements+"\nrequire "+module+" v0.0.0\nreplace "+module+" => "+root)
	s.write("go.sum", readFile(t, filepath.Join(root, "go.sum")))
	s.startProgram("go", "build", "-buildvcs=false", testenv.RaceFlag, "-o", "installer", "./examples/library").wait().ok()

	s.startProgram(filepath.Join(s.dir, "installer"), "examples/demo/manifests").wait().ok().says("applied", "backup-controller")
	s.expect("Deployment/demo/backup-controller", "status.readyReplicas", "1")
	assert.NotEmpty(t, s.field("Deployment/demo/backup-controller", "metadata.labels.team"), "the program's own step sets it")
}
