package secret

import (
	"regexp"
	"strings"
)

// reach says where in a text a value is masked. Masking every "1" or "app" would garble messages, and the gaps in
// familiar words would give the value away.
type reach int

const (
	// alone is in quotes, or as a whole line.
	alone reach = iota + 1
	// asWord is wherever it is no part of a longer name, such as an image's.
	asWord
	anywhere
)

const (
	wordLength      = 4  // from here a value is masked as a word
	substringLength = 8  // from here it is masked anywhere, unless it could be an ordinary word
	lineLength      = 12 // from here one line of a longer value counts as a value
)

var (
	ordinaryWord = regexp.MustCompile(`^[a-z]{1,10}$`)
	// namingKey matches the keys of a Secret that say whom or what a credential is for, such as username or DB_HOST.
	namingKey = regexp.MustCompile(`(?i)(user|username|database|dbname|host|hostname|port|namespace|region|type|driver|scheme)$`)
)

// isKeyword reports the words that every message about YAML uses.
func isKeyword(value string) bool { return value == "true" || value == "false" || value == "null" }

func reachOf(value string) reach {
	switch {
	case len(value) < wordLength || isKeyword(value):
		return alone
	case len(value) < substringLength || ordinaryWord.MatchString(value):
		return asWord
	}
	return anywhere
}

// Distinctive reports whether a text is too long and unusual to stand in other text by chance.
func Distinctive(text string) bool { return reachOf(text) == anywhere }

// reachUnder is reachOf for the value of one of a Secret's keys. A plain name, such as the user "postgres", also names
// images and Services.
func reachUnder(key, value string) func(string) reach {
	if namingKey.MatchString(key) && ordinaryWord.MatchString(value) {
		return func(string) reach { return alone }
	}
	return reachOf
}

func reachOfSensitive(value string) reach {
	switch {
	case isKeyword(value):
		return alone
	case len(value) < wordLength:
		return asWord
	}
	return anywhere
}

// covers reports whether a value of this reach is masked where it stands in a text.
func (r reach) covers(text string, start, end int) bool {
	at := func(i int) byte {
		if i < 0 || i >= len(text) {
			return '\n'
		}
		return text[i]
	}
	before, after := at(start-1), at(end)
	switch r {
	case alone:
		return before == after && strings.IndexByte("\"'`\n", before) >= 0
	case asWord:
		joined := func(next, beyond byte) bool {
			return alphanumeric(next) || strings.IndexByte("-_./", next) >= 0 && alphanumeric(beyond)
		}
		escaped := at(start-2) == '\\' // as in "\nvalue"
		return (escaped || !joined(before, at(start-2))) && !joined(after, at(end+1))
	}
	return r == anywhere
}

func alphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
