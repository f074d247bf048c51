package object

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIndexAgreesWithGet(t *testing.T) {
	long := `"` + strings.Repeat("x", largeContainer) + `"`
	text := JSON(`{"list": [[1, ` + long + `], {"a": null}], "twice": 1, "twice": 2, "\u0061": ` + long + `, "0": true}`)
	var index Index
	for _, path := range [][]any{
		{}, {"list"}, {"list", 0, 0}, {"list", 0, 1}, {"list", 1, "a"}, {"list", 2}, {"list", -1}, {"list", "0"},
		{"twice"}, {"a"}, {"a", 0}, {"a", "x"}, {"0"}, {0}, {"absent", "below"},
	} {
		assert.Equal(t, text.Get(path...), index.Get(text, path...), "%v", path)
	}
}
