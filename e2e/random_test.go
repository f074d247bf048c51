package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNamedRandomValuesAreRememberedAndMasked(t *testing.T) {
	s := begin(t)
	s.write("fill.star", `obj["stringData"] = {"password": random(obj["metadata"]["name"])}`)
	s.manifests(secret("db", "password: none"))
	s.apply("-t", "fill.star")
	first := s.secretValue("db", "password")
	assert.Len(t, first, 32)
	s.settled("-t", "fill.star")

	// The value comes from what kx remembers, and not from the live object.
	s.remove("Secret/db")
	s.manifests(secret("db", "password: none"), secret("cache", "password: none"))
	s.hiddenInPlans([]string{"-t", "fill.star"}, first)
	assert.Equal(t, first, s.secretValue("db", "password"))
	assert.NotEqual(t, first, s.secretValue("cache", "password"))

	s.uninstall()
	assert.Empty(t, s.chartMemories())
}
