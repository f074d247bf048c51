package python

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kx-engine/kx/transforms/internal/stamp"
)

func TestGuestIsUpToDate(t *testing.T) {
	require.NoError(t, stamp.Check("python", Module()))
}
