package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range newRootCommand("kx", view.NewTerminal(nil, nil, nil)).Commands() {
		assert.Contains(t, cmd.Example, "kx", cmd.Name())
	}
}
