package main

import (
	"testing"

	"github.com/kx-engine/kx/wasm/sdk"
)

func TestLabelsWithTheConfiguredTeam(t *testing.T) {
	outcome, err := sdk.Apply(transform, `{"kind":"Service","metadata":{"name":"web"}}`, `{"team":"shop"}`)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"kind":"Service","metadata":{"name":"web","labels":{"team":"shop"}}}`
	if got := outcome.Objects[0]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
