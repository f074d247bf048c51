package rules

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// check is one of the server's rules.
type check func(*node)

// fieldRules holds the checks for the fields of one type. A field's check runs where the field is set and has the right
// shape; the check under the key whole runs on the struct.
type fieldRules map[string]check

const whole = ""

// ruleTable holds the rules that no schema has, by the name of the type that they are about.
type ruleTable map[string]fieldRules

func newRuleTable() ruleTable {
	table := ruleTable{}
	for _, part := range []func() ruleTable{
		selectorRules, workloadRules, jobRules, scalingRules, podRules, schedulingRules, containerRules, resourceRules,
		securityRules, volumeRules, driverRules, storageRules, serviceRules, endpointRules, networkRules, configRules,
		quotaRules, accessRules, webhookRules, policyRules, flowControlRules, claimRules, deviceRules, clusterRules,
	} {
		maps.Copy(table, part())
	}
	return table
}

func all(checks ...check) check {
	return func(n *node) {
		for _, check := range checks {
			check(n)
		}
	}
}

func each(check check) check {
	return func(n *node) {
		for _, item := range n.items() {
			check(item)
		}
	}
}

// unlessEmpty is for a field that the server tells from a missing one, yet allows to be empty.
func unlessEmpty(check check) check {
	return func(n *node) {
		if !n.empty() {
			check(n)
		}
	}
}

func (n *node) require() {
	switch {
	case !n.set():
		n.errorf(ruleRequired, "%s is required; add it", n.key)
	case n.empty():
		n.errorf(ruleRequired, "%s may not be empty; fill it in", n.key)
	}
}

func (n *node) requireWhen(condition string) {
	if n.empty() {
		n.errorf(ruleRequired, "%s is required %s; add it", n.key, condition)
	}
}

func (n *node) forbidWhen(condition string) {
	if n.set() && n.value != "" && (n.parent == nil || !n.parent.drops(n.key)) {
		n.errorf(ruleConflict, "%s is not allowed %s; remove it", n.key, condition)
	}
}

func forbidden(condition string) check { return func(n *node) { n.forbidWhen(condition) } }

func (n *node) forbidFields(condition string, fields ...string) {
	for _, field := range fields {
		if n.has(field) {
			n.at(field).forbidWhen(condition)
		}
	}
}

func requires(fields ...string) check {
	return func(n *node) {
		for _, field := range fields {
			n.at(field).require()
		}
	}
}

// chosen returns those of the fields that are set. The server takes an empty list for none, and an empty string too
// unless the field is a pointer.
func (n *node) chosen(fields []string) (chosen []string) {
	for _, field := range fields {
		value := n.fields()[field]
		if items, isList := value.([]any); value == nil || isList && len(items) == 0 {
			continue
		}
		if value != "" || n.described != nil && n.described.Member(field) != nil && n.described.Member(field).Pointer {
			chosen = append(chosen, field)
		}
	}
	return chosen
}

func atMostOne(fields ...string) check {
	return func(n *node) {
		if chosen := slices.DeleteFunc(n.chosen(fields), n.drops); len(chosen) > 1 {
			n.errorf(ruleConflict, "%s exclude each other; keep one", list(chosen, "and"))
		}
	}
}

func exactlyOne(fields ...string) check { return all(atMostOne(fields...), atLeastOne(fields...)) }

// keysExcept returns the keys of a struct whose fields, but for a few, are alternatives.
func (n *node) keysExcept(others ...string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n.fields())), func(key string) bool { return slices.Contains(others, key) })
}

// distinct reports each node whose value an earlier one has.
func distinct(what string, nodes []*node) {
	if len(nodes) < 2 {
		return
	}
	seen := map[string]bool{}
	for _, n := range nodes {
		// Where the value is its list's key, the item has been reported.
		if seen[n.text()] && !n.empty() && (n.index >= 0 || !n.parent.explained()) {
			n.errorf(ruleDuplicate, "%s is already used as %s; choose another", n, what)
		}
		seen[n.text()] = true
	}
}

func oneOf(allowed ...string) check {
	return func(n *node) {
		if !slices.Contains(allowed, n.str()) && !n.explained() {
			n.notOneOf(allowed)
		}
	}
}

func atLeast(low int64) check {
	return func(n *node) {
		if n.int() < low {
			n.errorf(ruleRange, "%s is too small; use %d or more", n, low)
		}
	}
}

func between(low, high int64) check {
	return func(n *node) {
		if n.int() < low || n.int() > high {
			n.errorf(ruleRange, "%s is out of range; use %d to %d", n, low, high)
		}
	}
}

func atMostItems(limit int) check {
	return func(n *node) {
		if count := len(n.items()); count > limit {
			n.errorf(ruleRange, "%d items are too many; keep at most %d", count, limit)
		}
	}
}

func nonNegative(n *node) { atLeast(0)(n) }
func positive(n *node)    { atLeast(1)(n) }
func portNumber(n *node)  { between(1, 65535)(n) }
func unixID(n *node)      { between(0, 1<<31-1)(n) }

func nonNegativeQuantity(n *node) {
	if quantity, ok := n.quantity(); ok && quantity.Sign() < 0 {
		n.errorf(ruleRange, "%s is negative; use zero or more", n)
	}
}

func positiveQuantity(n *node) {
	if quantity, ok := n.quantity(); ok && quantity.Sign() <= 0 {
		n.errorf(ruleRange, "%s is too small; use more than zero", n)
	}
}

// asKey returns a node in the same place whose value is the map key, for the checks that read a value.
func (n *node) asKey() *node { return n.parent.child(n.key, n.key) }

func labelMap(n *node) {
	for key, value := range n.fields() {
		labelKey(n.child(key, key))
		labelValue(n.child(key, value))
	}
}

func portNumberOrName(n *node) {
	name, isName := n.value.(string)
	if _, err := strconv.Atoi(name); err == nil {
		n.errorf(ruleValue, "%s in quotes is read as a port's name; remove the quotes", n)
	} else if isName {
		portName(n)
	} else {
		portNumber(n)
	}
}

// amount reads a count or a percentage.
func (n *node) amount() int64 {
	if percent, err := strconv.ParseInt(strings.TrimSuffix(n.str(), "%"), 10, 64); err == nil {
		return percent
	}
	return n.int()
}

func countOrPercent(n *node) {
	if _, isText := n.value.(string); isText {
		n.matches(validation.IsValidPercent, ruleValue, "a number without quotes, or a percentage such as 25%")
	}
	nonNegative(n)
}

func countOrShare(n *node) {
	countOrPercent(n)
	if n.str() != "" && n.amount() > 100 {
		n.errorf(ruleRange, "%s is more than all; use at most 100%%", n)
	}
}

func noBacksteps(n *node) {
	if slices.Contains(strings.Split(n.str(), "/"), "..") {
		n.errorf(ruleValue, "%s has a '..'; write the path without it", n)
	}
}

func relativePath(n *node) {
	noBacksteps(n)
	if strings.HasPrefix(n.str(), "/") {
		n.errorf(ruleValue, "%s must be a relative path; remove the leading '/'", n)
	}
}

func absolutePath(n *node) {
	if !strings.HasPrefix(n.str(), "/") {
		n.errorf(ruleValue, "%s must be an absolute path; start it with '/'", n)
	}
}
