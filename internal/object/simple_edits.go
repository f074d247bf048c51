package object

import "bytes"

// Level is one step of the way to a value: the quoted key of a member, or with no key the index of an element.
type Level struct {
	Key   JSON
	Index int
}

// SimpleEdits compares two canonical values in one pass, which is several times faster than Diff. It understands only the
// commonest edits: a scalar in place of another, and members added at the end of a mapping. It reports whether there are
// no others, and accept has taken each. The path is valid only during the call.
func SimpleEdits(before, after JSON, accept func(path []Level) bool) bool {
	path := make([]Level, 0, 16)
	// Up to the offset same, before has the bytes that after has shift further on.
	same, shift := commonPrefix(before, after), 0
	for i := 0; same < len(before); {
		inMapping := len(path) > 0 && path[len(path)-1].Index < 0
		isKey := inMapping && (before[i-1] == '{' || before[i-1] == ',')
		end := i + 1
		isScalar := !isPunctuation(before[i])
		if isScalar {
			end = skipValue(before, i)
		}
		// A number may go on in after, so a scalar counts as the same only with the byte that ends it.
		if same < end || same == end && isScalar && !isKey {
			next, ok := simpleEdit(before[i:end], after, i+shift, path, isKey, accept)
			if !ok {
				return false
			}
			shift = next - end
			same = end + commonPrefix(before[end:], after[next:])
		}
		switch before[i] {
		case '{':
			path = append(path, Level{Index: -1})
		case '[':
			path = append(path, Level{})
		case '}', ']':
			path = path[:len(path)-1]
		case ',':
			if !inMapping {
				path[len(path)-1].Index++
			}
		case '"':
			if isKey {
				path[len(path)-1].Key = before[i:end]
			}
		}
		i = end
	}
	return len(before)+shift == len(after)
}

// simpleEdit reads what after has at an offset in place of one token. It returns the offset past that.
func simpleEdit(token, after JSON, at int, path []Level, isKey bool, accept func([]Level) bool) (next int, ok bool) {
	switch {
	case token[0] == '}':
		for after[at] == ',' {
			keyEnd := skipString(after, at+1)
			path[len(path)-1].Key = after[at+1 : keyEnd]
			if !accept(path) {
				return 0, false
			}
			at = skipValue(after, keyEnd+len(":"))
		}
		return at + 1, after[at] == '}'
	case isKey || isPunctuation(token[0]) || isPunctuation(after[at]):
		return 0, false
	}
	next = skipValue(after, at)
	return next, bytes.Equal(token, after[at:next]) || accept(path)
}

func isPunctuation(c byte) bool {
	return c == '{' || c == '}' || c == '[' || c == ']' || c == ',' || c == ':'
}

func commonPrefix(a, b []byte) (n int) {
	const block = 16
	for n+block <= min(len(a), len(b)) && [block]byte(a[n:]) == [block]byte(b[n:]) {
		n += block
	}
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
