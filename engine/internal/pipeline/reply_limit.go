package pipeline

import (
	"bytes"
	"fmt"

	"github.com/kx-engine/kx/wasm"
)

const (
	// bytesPerValue is about what kx needs in memory for a value that may take two bytes of a guest's output.
	bytesPerValue = 128
	// maxValueGrowth is how many values a guest may return for each that it was given, before the limit counts.
	maxValueGrowth = 4
)

// These start or separate values. Counting them, inside strings too, is quick and never counts too few.
var (
	jsonMarks = []string{",", "[", "{"}
	yamlMarks = []string{",", "[", "{", ":", "- ", "?", "\n", "\r"}
)

// checkReplySize refuses, before it is parsed, output with so many values that kx would need far more memory for it
// than the output limit suggests.
func (b *batch) checkReplySize(marks []string, replies ...[]byte) error {
	// A lower output limit bounds the bytes, and that is enough.
	allowed := int(max(b.outputLimit, wasm.DefaultOutput) / bytesPerValue)
	values := 0
	for _, reply := range replies {
		values += countMarks(reply, marks)
	}
	for _, input := range b.inputs {
		if values > allowed {
			allowed += maxValueGrowth * countMarks(input.JSON(), marks)
		}
	}
	if values > allowed {
		return fmt.Errorf("its output has about %d values, and the limit for this input is %d; raise it with Limits.Output", values, allowed)
	}
	return nil
}

func countMarks(text []byte, marks []string) (count int) {
	for _, mark := range marks {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}
