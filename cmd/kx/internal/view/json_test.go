package view

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJSONEscapesWhatCouldDriveATerminal(t *testing.T) {
	var out strings.Builder
	require.NoError(t, NewJSONEncoder(&out).Encode([]any{"é<\u009b\u007f", json.RawMessage("\"\u202e\"")}))
	assert.Equal(t, `["é<\u009b\u007f","\u202e"]`+"\n", out.String())

	out.Reset()
	escaper := EscapeJSON(&out)
	for _, b := range []byte("\"é\u202e\"") {
		_, err := escaper.Write([]byte{b})
		require.NoError(t, err)
	}
	assert.Equal(t, `"é\u202e"`, out.String(), "a character may be split between writes")
}
