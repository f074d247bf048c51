package rules

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/engine/internal/lint/schema"
)

func TestTablesNameRealFields(t *testing.T) {
	namesRealFields(t, newRuleTable())
	namesRealFields(t, newGateTable())
	namesRealFields(t, fixedDefaults())
}

func namesRealFields[Table ~map[string]Row, Row ~map[string]Cell, Cell any](t *testing.T, table Table) {
	var catalog schema.Catalog
	for name, row := range table {
		described := catalog.Lookup(name)
		require.NotNil(t, described, name)
		for field := range row {
			assert.True(t, field == whole || described.Member(field) != nil, "%s.%s", name, field)
		}
	}
}
