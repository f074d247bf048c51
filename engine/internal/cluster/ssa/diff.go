package ssa

import (
	"encoding/json"

	"github.com/kx-engine/kx/engine/internal/change/diff"
	"github.com/kx-engine/kx/engine/internal/secret"
)

// These forward to the package diff.
type (
	Unknown     = diff.Unknown
	FieldChange = diff.Field
)

var (
	Diff       = diff.Fields
	HasUnknown = diff.HasUnknown
)

func Show(value any, secrets *secret.Set) json.RawMessage {
	shown, _ := diff.Show(value, secrets)
	return shown
}
