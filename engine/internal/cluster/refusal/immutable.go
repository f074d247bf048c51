package refusal

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kx-engine/kx/internal/object/fieldpath"
)

var immutableWords = regexp.MustCompile(`(?i)immutable|cannot change|may not change|may not be changed|` +
	`cannot be changed|can ?not be updated|updates to .* forbidden|may not be (updated|modified)|may not add or remove|` +
	`can ?not be modified|(must|can) not (change|be changed)|write-once|must not update from|or equal to previous value`)

// A CEL rule without a message is quoted in the refusal. These are the usual ways to say that a field must stay as it is.
var (
	celEquality = regexp.MustCompile(`(has\()?\b(self|oldSelf)([\w.?\[\]'"]*)\)? *== *(has\()?(self|oldSelf)([\w.?\[\]'"]*)`)
	celPresence = regexp.MustCompile(`! *has\(oldSelf([\w.]+)\) *\|\| *has\(self([\w.]+)\)`)
)

func forbidsChange(verdict string) bool {
	_, rule, isRule := strings.Cut(verdict, "failed rule: ")
	if !isRule {
		return immutableWords.MatchString(verdict)
	}
	presence := celPresence.FindStringSubmatch(rule)
	return presence != nil && presence[1] == presence[2] || slices.ContainsFunc(celEquality.FindAllStringSubmatch(rule, -1),
		func(match []string) bool { return match[2] != match[5] && match[3] == match[6] })
}

// ImmutableFields returns the fields that the server refuses to change, each with the first line of its verdict. A typo
// yields none.
func ImmutableFields(err error) (immutable []Field) {
	status, _ := statusOf(err)
	if status.Reason != metav1.StatusReasonInvalid {
		return nil
	}
	for _, cause := range causesIn(status) {
		aboutChange := cause.Type == metav1.CauseTypeFieldValueInvalid || cause.Type == metav1.CauseTypeForbidden
		repeated := slices.ContainsFunc(immutable, func(other Field) bool { return other.Path == cause.Field })
		if words := verdict(cause.Message); aboutChange && forbidsChange(words) && !repeated {
			firstLine, _, _ := strings.Cut(words, "\n")
			immutable = append(immutable, Field{Path: cause.Field, Message: firstLine})
		}
	}
	return immutable
}

var fieldName = regexp.MustCompile(`[\w.\[\]*]+`)

// Forbids reports whether one of ImmutableFields rules out a change at a printed path. The server often names only a
// parent, such as spec, and lists the fields below it that may change.
func (f Field) Forbids(path string) bool {
	general := fieldpath.AnyIndex(path)
	excepted := slices.ContainsFunc(fieldName.FindAllString(f.Message, -1), func(name string) bool {
		return name != f.Path && (fieldpath.Within(general, name) || fieldpath.Within(general, f.Path+"."+name))
	})
	return fieldpath.Within(path, f.Path) && !excepted
}

var echoedValue = regexp.MustCompile(`(?s)^Invalid value: (.*[}\]]|"(?:\\.|[^"])*"|\w+): `)

// verdict drops the rejected value from a cause, since a user's text may hold any word.
func verdict(message string) string { return echoedValue.ReplaceAllString(message, "") }
