// Package phrase words the parts that many messages share.
package phrase

import (
	"fmt"
	"strings"
)

// Some lists the first few of many things.
func Some(things []string) string {
	const shown = 5
	if len(things) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(things[:shown], ", "), len(things)-shown)
	}
	return strings.Join(things, ", ")
}
