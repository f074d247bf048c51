package project

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/secret"
	"github.com/kx-engine/kx/internal/object"
)

type variable struct {
	// text is what a scalar puts into other text.
	text string
	// typed is the value of a number, a boolean, a list or a mapping. It is nil for text.
	typed object.JSON
	// lacks names the variable that has no value: this one, or one that it is made from.
	lacks string
	// notNumber says that the default is a number and that the value, which this assignment gave, is none.
	notNumber *assignment
	// oddNumber says that the value is a number which is kept as text, since it would lose its spelling.
	oddNumber bool
	// givenBy is the assignment, or the declaration, that the value comes from.
	givenBy *assignment
}

func (v variable) isScalar() bool { return v.typed == nil || v.typed.Type() < object.Array }

// readVars settles a project's variables. A value in the file may use the variables above its own.
func (n node) readVars(given assignments) {
	n.vars, n.reachable = map[string]variable{}, map[string]bool{}
	names, sensitive := n.child("vars").keys(), map[string]bool{}
	for _, element := range n.child("sensitive").oneOrMany() {
		name := element.constant()
		sensitive[name] = true
		if !slices.Contains(names, name) {
			element.errorf("%q is not declared under vars%s", name, Suggest(name, names))
		}
	}
	winners := given.winners()
	for _, name := range names {
		declaration := n.child("vars").child(name)
		a, overridden := winners[name]
		if !overridden {
			a = assignment{name: name, at: declaration}
		}
		v := variable{lacks: name}
		if overridden || !declaration.value.Unset() {
			v = a.variable(declaration.typeOfDefault(sensitive[name]))
		}
		if n.unreadable != nil && a.by == "" { // the file that could not be read may have set it
			v = variable{lacks: name}
		}
		if sensitive[name] {
			v = n.conceal(a, v)
		}
		if n.standIn != nil && v.lacks == "" && (sensitive[name] || a.at.verbatim && a.settled == nil) {
			v = v.replaced(n.standIn, sensitive[name])
		}
		v.givenBy = &a
		if a.settled != nil {
			v.givenBy = a.settled.givenBy
		}
		n.vars[name], n.reachable[name] = v, true
	}
}

// typeOfDefault returns the type that a declaration gives its variable, or Null if any will do.
func (n node) typeOfDefault(sensitive bool) object.Type {
	switch kind := n.value.Type(); {
	case n.value.Unset() && sensitive:
		return secretText
	case n.value.Unset():
		return object.Null
	case kind == object.String:
		if v, whole := n.wholeVariable(); whole && !v.isScalar() {
			return v.typed.Type()
		}
	case kind == object.Number:
		if literal, _ := n.document.Literal(n.path); literal != string(n.value) {
			return numberOrText
		}
	}
	return n.value.Type()
}

// The types that a variable may have beyond those of JSON.
const (
	// secretText is like Null, except that every scalar is text: a password of digits is no number.
	secretText = object.Mapping + 1 + iota
	// numberOrText is for a default such as 1.10 or 007, which is itself passed on as text.
	numberOrText
)

var booleans = map[string]bool{"true": true, "yes": true, "y": true, "on": true, "false": false, "no": false, "n": false, "off": false}

// variable converts the assigned value to the wanted type.
func (a assignment) variable(want object.Type) variable {
	v := a.asGiven()
	switch {
	case v.lacks != "" || want == object.Null || want == secretText && !v.isScalar():
	case want == object.Array || want == object.Mapping:
		if a.by != "" {
			v.typed = parseValue(v.text)
		}
		if v.typed == nil || v.typed.Type() != want {
			a.wrongType(want, "write it as YAML or JSON")
			v.typed = map[object.Type]object.JSON{object.Array: object.JSON("[]"), object.Mapping: object.JSON("{}")}[want]
		}
	case !v.isScalar():
		if want == numberOrText {
			want = object.Number
		}
		a.wrongType(want, "it cannot be "+v.typed.Type().String())
		v.typed = nil
	case want == object.Bool:
		truth, known := booleans[strings.ToLower(strings.TrimSpace(v.text))]
		if !known {
			a.wrongType(want, "use true or false")
		}
		v.typed = object.JSON(strconv.FormatBool(truth))
		if a.by != "" || v.text != strings.TrimSpace(v.text) {
			v.text = string(v.typed)
		}
	case want == object.Number || want == numberOrText:
		number := parseValue(v.text)
		v.typed = nil
		if number.Type() != object.Number && want == object.Number {
			v.notNumber = &a
		} else if number.Type() == object.Number && string(number) == strings.TrimSpace(v.text) { // 1.10 must not become 1.1
			v.typed = number
		}
		v.oddNumber = want == object.Number && v.typed == nil && v.notNumber == nil
	default:
		v.typed = nil
	}
	return v
}

// asGiven returns the assigned value with the type that it was written in.
func (a assignment) asGiven() (v variable) {
	switch {
	case a.settled != nil:
		return *a.settled
	case a.by != "":
		return variable{text: a.text}
	case a.at.value.Unset():
		a.at.errorf(`this has no value; give it one, write "" for an empty text, or remove it`)
		return variable{text: a.name}
	}
	outer := a.at.lacking
	a.at.lacking = &[]string{}
	if whole, ok := a.at.wholeVariable(); a.at.value.Type() >= object.Array || ok && !whole.isScalar() {
		v.typed = a.at.json()
	} else if v.text = a.at.text(); a.at.value.Type() == object.Bool || v.text == string(a.at.value) {
		v.typed = a.at.value
	}
	if lacking := *a.at.lacking; len(lacking) > 0 {
		v = variable{lacks: lacking[0]}
	}
	a.at.lacking = outer
	return v
}

// parseValue reads text as YAML. It returns nil if that fails.
func parseValue(text string) object.JSON {
	documents, findings := manifest.File{}.Documents([]byte(text))
	if len(documents) != 1 || len(findings) > 0 {
		return nil
	}
	return documents[0].Value
}

// wrongType never quotes the value, which may be a secret.
func (a assignment) wrongType(want object.Type, remedy string) {
	if a.by != "" {
		a.at.child(a.name).errorf("%s must give %s, as the default is one; %s", a.by, want, remedy)
	} else {
		a.at.errorf("the variable %q takes %s, as its default is one; %s", a.name, want, remedy)
	}
}

// conceal has a sensitive variable's value masked.
func (n node) conceal(a assignment, v variable) variable {
	switch {
	case v.lacks != "" && n.StandIn != "":
		n.warnings = append(n.warnings, manifest.Finding{
			Rule: RuleNoValue, Severity: manifest.Info, Position: a.at.position(),
			Message: fmt.Sprintf("the sensitive variable %q has no value, so whatever depends on it was not checked", a.name),
		})
		return variable{text: n.StandIn}
	case v.lacks != "":
	case v.isScalar() && strings.TrimSpace(v.text) == "" && n.IdentityOnly:
		return variable{lacks: a.name}
	case v.isScalar() && strings.TrimSpace(v.text) == "":
		a.at.errorf("the sensitive variable %q is empty, as it would be if a secret were not set; give it a value with %s", a.name, cmp.Or(a.by, environPrefix+a.name))
	case v.isScalar() && v.text != n.StandIn:
		n.sensitive[a.name] = v.text
		n.Secrets.AddSensitive(v.text)
	default:
		n.concealLeaves(v.typed)
	}
	return v
}

// LikeAName matches the values that a name may hold by chance, such as the password "postgres".
var LikeAName = regexp.MustCompile(`^(.{0,5}|[a-z]{6,10})$`)

// withoutSensitive masks the sensitive variables in something that will serve as a name.
func (l *loading) withoutSensitive(name string) string {
	for _, variable := range slices.Sorted(maps.Keys(l.sensitive)) {
		if value := l.sensitive[variable]; !LikeAName.MatchString(value) {
			name = strings.ReplaceAll(name, value, secret.Mask)
		}
	}
	return name
}

func (l *loading) concealLeaves(value object.JSON) {
	for _, member := range value.Members() {
		l.concealLeaves(member)
	}
	for _, element := range value.Elements() {
		l.concealLeaves(element)
	}
	if value.Type() == object.Number {
		l.Secrets.AddSensitive(string(value))
	} else if text := value.Text(); text != "" && text != l.StandIn {
		l.Secrets.AddSensitive(text)
	}
}
