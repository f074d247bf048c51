package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScratchLeavesNothingOfTheObjectBefore(t *testing.T) {
	var scratch Scratch
	for _, text := range []JSON{
		JSON(`{"a":{"b":1,"c":[{"d":"e\"\\"}]},"f":{"1":1,"2":2,"3":3,"4":4,"5":5,"6":6,"7":7,"8":8,"9":9}}`),
		JSON(`{"g":{},"h":{"i":null},"j":[{}]}`),
		JSON(`{}`),
	} {
		assert.Equal(t, string(text), string(Encode(scratch.Map(text))))
	}
}
