package lifetest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/engine/internal/clustertest"
	"github.com/kx-engine/kx/internal/object"
)

// database is one release of the chart, and what the model knows of it.
type database struct {
	release, source string
	// version is what the files ask for, and inFiles is false once the source is out of kx.yaml.
	version string
	inFiles bool

	// claim and password are those that were last seen together. They are empty while there is no claim.
	claim, password string
	// good has the versions that have been whole in the cluster at the end of a run.
	good []string
	// asFound has those that an automatic rollback put back as it found them, so that no files stand for them.
	asFound []string
	// settled is true while the last run that touched the database succeeded.
	settled bool
	// seeded is true from a successful install until a run sets out to remove the database.
	seeded bool
	// halfRemoved is true from a removal that failed until the next good apply, which may run the upgrade hook.
	halfRemoved bool
	// backedUp is true if the pre-delete hook has run since the database was last applied.
	backedUp bool
}

// platform is one seed: an installation in a namespace of its own.
type platform struct {
	*testing.T
	random    *rand.Rand
	config    *rest.Config
	client    *kube.Client
	namespace string
	dir       string

	databases []*database
	// adopted are the ConfigMaps that the plain source has taken over from Helm.
	adopted []string
	counter int
	// edited is true once someone has changed a member by hand, so that kx may report a conflict.
	edited bool
	// deleteWasKilled is true once a delete may have removed revisions that the inventory still lists.
	deleteWasKilled bool
	// passwords has every one that was ever seen, and printed all that kx has returned since the last check.
	passwords, printed []string
	journal, moves     []string
}

func newPlatform(t *testing.T, config *rest.Config, seed int) *platform {
	client, err := kube.New(config)
	require.NoError(t, err)
	p := &platform{T: t, random: rand.New(rand.NewPCG(uint64(seed), 1)), config: config, client: client, namespace: fmt.Sprint("seed-", seed), dir: t.TempDir()}
	for _, name := range []string{"a", "b", "c"} {
		p.databases = append(p.databases, &database{release: name, source: name, version: "v0", inFiles: name != "c"})
	}
	require.NoError(t, os.CopyFS(filepath.Join(p.dir, "db"), os.DirFS("testdata/db")))
	p.create("Namespace/"+p.namespace, "", "admin")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what happened:\n%s", strings.Join(p.journal, "\n"))
		}
	})
	return p
}

func (p *platform) note(move string, details ...any) {
	p.moves, p.journal = append(p.moves, move), append(p.journal, strings.TrimSpace(fmt.Sprintln(append([]any{move}, details...)...)))
}

func (p *platform) chance(oneIn int) bool { return p.random.IntN(oneIn) == 0 }

func (p *platform) fresh(prefix string) string {
	p.counter++
	return fmt.Sprint(prefix, p.counter)
}

// pick returns a random database that passes a test, or nil.
func (p *platform) pick(test func(*database) bool) *database {
	candidates := slices.DeleteFunc(slices.Clone(p.databases), func(d *database) bool { return !test(d) })
	if len(candidates) == 0 {
		return nil
	}
	return candidates[p.random.IntN(len(candidates))]
}

// input writes the project as it stands, and returns it for some sources, or all.
func (p *platform) input(only ...string) engine.Input {
	project := fmt.Sprintf("apiVersion: kx/v1\nkind: Project\nname: app\nnamespace: %s\nsources:\n- {name: files, path: files.yaml}\n", p.namespace)
	for _, d := range p.databases {
		if d.inFiles {
			project += fmt.Sprintf("- {name: %s, helm: {chart: ./db, release: %s, values: {version: %s}}}\n", d.source, d.release, d.version)
		}
	}
	var files []string
	for _, name := range append([]string{"anchor"}, p.adopted...) {
		files = append(files, clustertest.Manifest(p.qualify("ConfigMap/"+name), "data: {k: v}"))
	}
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, "files.yaml"), []byte(strings.Join(files, "\n---\n")), 0o600))
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, "kx.yaml"), []byte(project), 0o600))
	return engine.Input{Project: filepath.Join(p.dir, "kx.yaml"), Only: only}
}

func (p *platform) byName(only ...string) engine.Input {
	return engine.Input{Name: "app", Namespace: p.namespace, Only: only}
}

func (p *platform) qualify(name string) string {
	if strings.HasPrefix(name, "Namespace/") {
		return name
	}
	return strings.Replace(name, "/", "/"+p.namespace+"/", 1)
}

// get returns nil for an object that is gone or going.
func (p *platform) get(name string) object.JSON {
	live, err := p.client.Get(p.Context(), clustertest.Target(p.qualify(name)))
	require.NoError(p, err)
	if live.Terminating() {
		return nil
	}
	return live
}

func (p *platform) create(name, fields, manager string) {
	name = p.qualify(name)
	_, err := p.client.Create(p.Context(), clustertest.Target(name), object.JSON(clustertest.Manifest(name, fields)), kube.WriteOptions{Manager: manager})
	require.NoError(p, err)
}

// liveVersion is "" if none of the database's versioned objects exists, and "mixed" if they disagree.
func (p *platform) liveVersion(d *database) string {
	settings := p.get("ConfigMap/" + d.release + "-settings").Query("data.version").Str
	if settings != p.get("StatefulSet/"+d.release+"-server").Query("spec.template.metadata.annotations.version").Str {
		return "mixed"
	}
	return settings
}

func (p *platform) liveVersions() map[*database]string {
	versions := map[*database]string{}
	for _, d := range p.databases {
		versions[d] = p.liveVersion(d)
	}
	return versions
}
