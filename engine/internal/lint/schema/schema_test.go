package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/internal/object/kinds"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func TestDataIsInStepWithGoMod(t *testing.T) {
	const remedy = "update Newest, and run go generate ./engine/internal/lint/schema"
	header, _, _ := strings.Cut(typesText, "\n")
	assert.Contains(t, header, fmt.Sprintf("1.%d to 1.%d ", Oldest, Newest), remedy)
	goMod, err := os.ReadFile(filepath.Join(testenv.Root(t), "go.mod"))
	require.NoError(t, err)
	assert.Contains(t, string(goMod), fmt.Sprintf("k8s.io/api v0.%d.", Newest), remedy)
}

func TestEveryServedKindIsDescribedInFull(t *testing.T) {
	var catalog Catalog
	for _, k := range kinds.All() {
		for minor := Oldest; minor <= Newest; minor++ {
			if k.ServedAt(minor) {
				require.NotNil(t, catalog.Lookup(k.APIVersion+"."+k.Name), "%v in 1.%d", k, minor)
			}
		}
	}
	for name, described := range catalog.parsed {
		require.NotNil(t, described, name)
		for _, member := range described.Members {
			for _, key := range member.Keys {
				assert.NotNil(t, member.Type.Elem.Member(key), "key %s of %s.%s", key, name, member.Name)
			}
		}
	}
}

func TestFieldsKnowTheirReleases(t *testing.T) {
	var catalog Catalog
	gates := catalog.Lookup("v1.PodSpec").Member("schedulingGates")
	assert.False(t, gates.In(25))
	assert.True(t, gates.In(26))
	source := catalog.Lookup("v1.PodResourceClaim").Member("source")
	assert.True(t, source.In(30))
	assert.False(t, source.In(31))
	assert.Nil(t, catalog.Lookup("v1.Nothing"))
}
