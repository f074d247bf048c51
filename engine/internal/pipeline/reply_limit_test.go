package pipeline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRepliesWithTooManyValuesAreNotParsed(t *testing.T) {
	const many = 3 << 20
	b := &batch{step: &step{}}
	for name, output := range map[string]string{
		"items":   `{"items":[` + strings.Repeat("{},", many) + "{}]}",
		"results": `{"items":[],"results":[` + strings.Repeat(`{"message":""},`, many) + "{}]}",
		"numbers": `{"items":[{"apiVersion":"v1","kind":"A","a":[` + strings.Repeat("0,", many) + "0]}]}",
		"YAML":    "items:\n" + strings.Repeat("- a\n", many),
	} {
		require.ErrorContains(t, b.takeResourceList([]byte(output)), "raise it with Limits.Output", name)
	}
	line := []byte(strings.Repeat("0,", many/2))
	require.NoError(t, b.checkReplySize(jsonMarks, line))
	require.Error(t, b.checkReplySize(jsonMarks, line, line), "the limit is on all replies together")
	b.outputLimit = 1 << 30
	require.NoError(t, b.checkReplySize(jsonMarks, line, line))
}
