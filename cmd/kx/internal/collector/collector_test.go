package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALargerHeapGrowsByASmallerShare(t *testing.T) {
	for megabytes, want := range map[uint64]int{0: 800, 16: 200, 50: 100, 128: 50, 1000: 25} {
		assert.Equal(t, want, percent(megabytes<<20), "%d MB", megabytes)
	}
}
