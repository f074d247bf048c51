package lint

import (
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
)

// Overflows returns an error for each number in a body that is too large for its field. No dry run finds those: server-side
// apply cuts such a number to 32 bits without a word.
func (c *Checker) Overflows(o *manifest.Object, body object.JSON) manifest.Findings {
	if !mayOverflow(body) {
		return nil
	}
	report := c.NewReport(o, body.Map())
	defer report.Close()
	report.Check()
	return report.Overflows()
}

// mayOverflow spares most objects the check, since a number that does not fit has at least ten digits.
func mayOverflow(body object.JSON) bool {
	digits := 0
	for _, b := range body {
		digits++
		if b < '0' || b > '9' {
			digits = 0
		}
		if digits == 10 {
			return true
		}
	}
	return false
}
