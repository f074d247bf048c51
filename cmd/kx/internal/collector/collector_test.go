package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHeapGrowsByWhatMustBeScanned(t *testing.T) {
	const mb = 1 << 20
	assert.Equal(t, 800, percent(0, 0), "at the start")
	assert.Equal(t, 200, percent(16*mb, 8*mb), "a small heap")
	assert.Equal(t, 25, percent(400*mb, 100*mb), "mostly text")
	assert.Equal(t, 100, percent(400*mb, 500*mb), "all pointers, some of them new")
}
