package project

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnvironmentsThatShareAMemoryKeepTheirOwnValues(t *testing.T) {
	const count = 100
	var environments strings.Builder
	for i := range count {
		fmt.Fprintf(&environments, "  e%[1]d: {context: no, vars: {x: %[1]d.10}}\n", i)
	}
	text := "vars: {x: text}\nenvironments:\n" + environments.String() + usesX
	memory := &Memory{}
	_, err := readTree(t, map[string]string{"kx.yaml": text}, Options{Memory: memory})
	require.NoError(t, err)

	var readings sync.WaitGroup
	for i := range count {
		readings.Go(func() {
			if p, err := Read("kx.yaml", Options{Environment: fmt.Sprint("e", i), Memory: memory}); assert.NoError(t, err) {
				assert.Equal(t, fmt.Sprintf(`"%d.10"`, i), valueOfX(p))
				assert.Empty(t, p.Warnings, "a context is text, even if it looks like a boolean")
			}
		})
	}
	readings.Wait()

	require.NoError(t, os.WriteFile("kx.yaml", []byte(start+strings.Replace(text, "{x: 7.10}", "{size: 7}", 1)), 0o600))
	for range 2 {
		_, err = Read("kx.yaml", Options{Environment: "e1", Memory: memory})
		assert.ErrorContains(t, err, `environments.e7.vars.size: "size" is not declared`)
	}
}
