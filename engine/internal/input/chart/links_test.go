package chart

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

func TestChartStaysInItsProject(t *testing.T) {
	const refused = "leads outside the project"
	for name, test := range map[string]struct{ link, to, dependency, fails string }{
		"a file of the project":  {link: "web/a.txt", to: "../shared/a.txt"},
		"a file outside":         {link: "web/a.txt", to: "../../outside/a.txt", fails: refused},
		"a folder outside":       {link: "web/files", to: "../../outside", fails: refused},
		"a hidden folder":        {link: "web/a.txt", to: "../.git/config", fails: refused},
		"by way of another link": {link: "web/files", to: "../leaky", fails: refused},
		"an ignored link":        {link: "web/ignored", to: "../../outside"},
		"a loop":                 {link: "web/self", to: ".", fails: "leads to a folder that holds it"},
		"a dependency inside":    {dependency: "../shared"},
		"a dependency outside":   {dependency: "../../outside", fails: "is not in the chart's repository"},
	} {
		t.Run(name, func(t *testing.T) {
			const library = "{apiVersion: v2, name: lib, version: 1.0.0}"
			files := map[string]string{
				"outside/a.txt": "private", "outside/Chart.yaml": library, "repo/shared/a.txt": "shared", "repo/shared/Chart.yaml": library,
				"repo/.git/config": "private", "repo/leaky/b.txt": "", "repo/web/.helmignore": "ignored\n",
				"repo/web/Chart.yaml": metadata, "repo/web/templates/a.yaml": facts("ok"),
			}
			if test.dependency != "" {
				files["repo/web/Chart.yaml"] += "dependencies: [{name: lib, repository: 'file://" + test.dependency + "'}]"
			}
			repo := filepath.Join(write(t, files), "repo")
			require.NoError(t, os.Symlink("../../outside/a.txt", filepath.Join(repo, "leaky", "a.txt")))
			if test.link != "" {
				require.NoError(t, os.Symlink(test.to, filepath.Join(repo, test.link)))
			}
			_, findings := objectsOf(t, project.Chart{Chart: filepath.Join(repo, "web")}, surroundings(t))
			if test.fails == "" {
				assert.NoError(t, findings.Err())
			} else {
				assert.ErrorContains(t, findings.Err(), test.fails)
			}
		})
	}
}
