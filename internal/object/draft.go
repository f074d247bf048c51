package object

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// draft is a value under a patch. An edit to JSON text costs a pass over it, so a large container is split into its parts
// before it is edited. The cost of an edit then does not grow with the size of the value.
type draft struct {
	// text is the value, or once it is split only its opening bracket.
	text  JSON
	split bool
	// parts has a list's elements, or an object's values with nil for those that were removed.
	parts []*draft
	keys  []JSON
	index map[string]int
}

// largeContainer is the size in bytes from which a container is split.
const largeContainer = 2048

// splits reports whether the draft is in parts, and puts it so if that is worthwhile.
func (d *draft) splits() bool {
	if d.split || len(d.text) < largeContainer || d.text.Type() < Array {
		return d.split
	}
	d.index = map[string]int{}
	for key, value := range d.text.Members() {
		d.appendMember(key, value)
	}
	for _, value := range d.text.Elements() {
		d.parts = append(d.parts, &draft{text: value})
	}
	d.text, d.split = d.text[:1], true
	return true
}

func (d *draft) appendMember(key, value JSON) {
	d.index[key.Text()] = len(d.parts)
	d.keys, d.parts = append(d.keys, key), append(d.parts, &draft{text: value})
}

func (d *draft) join() JSON {
	if !d.split {
		return d.text
	}
	var members []Member
	var elements []JSON
	for i, part := range d.parts {
		if d.text.Type() == Array {
			elements = append(elements, part.join())
		} else if part != nil {
			members = append(members, Member{d.keys[i], part.join()})
		}
	}
	if d.text.Type() == Array {
		return NewArray(elements)
	}
	return NewObject(members)
}

// step takes the first token off a pointer that is not empty. at is the place of the part that it names, or -1.
func (d *draft) step(pointer string) (token string, at int, rest string) {
	token = pointer[1:]
	if end := strings.IndexByte(token, '/'); end >= 0 {
		token, rest = token[:end], token[end:]
	}
	token = unescape(token)
	at, found := d.index[token]
	if d.text.Type() == Array {
		at, found = listIndex(token)
		found = found && at < len(d.parts)
	}
	if !found {
		at = -1
	}
	return token, at, rest
}

func unescape(token string) string {
	return strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
}

func listIndex(token string) (int, bool) {
	index, err := strconv.Atoi(token)
	return index, err == nil && index >= 0 && strconv.Itoa(index) == token
}

var (
	errNoField  = errors.New("there is no such field")
	errNoParent = errors.New("its parent does not exist; add that first")
	errNoIndex  = errors.New("the list has no such index")
)

func (d *draft) get(pointer string) (JSON, error) {
	if pointer == "" {
		return d.join(), nil
	}
	if !d.splits() {
		at, err := d.text.existing(pointer)
		return at.value, err
	}
	switch _, at, rest := d.step(pointer); {
	case at >= 0:
		return d.parts[at].get(rest)
	case rest != "":
		return nil, errNoParent
	}
	return nil, errNoField
}

// edit does an "add", "replace" or "remove".
func (d *draft) edit(op, pointer string, value JSON) (err error) {
	if pointer == "" {
		if op == "remove" {
			return errors.New("the whole object cannot be removed")
		}
		*d = draft{text: value}
		return nil
	}
	if !d.splits() {
		d.text, err = d.text.edit(op, pointer, value)
		return err
	}
	token, at, rest := d.step(pointer)
	isList := d.text.Type() == Array
	switch {
	case rest != "" && at < 0:
		return errNoParent
	case rest != "":
		return d.parts[at].edit(op, rest, value)
	case at < 0 && op != "add":
		return errNoField
	case at < 0 && !isList:
		d.appendMember(Quote(token), value)
	case at < 0 && token != "-" && token != strconv.Itoa(len(d.parts)):
		return errNoIndex
	case at < 0:
		d.parts = append(d.parts, &draft{text: value})
	case op == "add" && isList:
		d.parts = slices.Insert(d.parts, at, &draft{text: value})
	case op != "remove":
		d.parts[at] = &draft{text: value}
	case !isList:
		d.parts[at] = nil
		delete(d.index, token)
	case at == 0:
		d.parts = d.parts[1:]
	default:
		d.parts = slices.Delete(d.parts, at, at+1)
	}
	return nil
}
