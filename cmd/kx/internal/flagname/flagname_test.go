package flagname

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestText(t *testing.T) {
	for message, want := range map[string]string{
		"use PlanOptions.Adopt to take it over":        "use --adopt to take it over",
		"give Input.Name and Input.Namespace.":         "give --name and -n.",
		"(PlanOptions.NoPrune applies the rest)":       "(--prune=false applies the rest)",
		"nil pointer evaluating .Values.Input.Name":    "nil pointer evaluating .Values.Input.Name",
		"charts/Input.Name.yaml and MyInput.Name stay": "charts/Input.Name.yaml and MyInput.Name stay",
	} {
		assert.Equal(t, want, Text(message))
	}
}
