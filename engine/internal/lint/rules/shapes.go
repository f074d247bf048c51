package rules

import (
	"slices"
	"strings"
)

// This file has the checks on how the fields of a struct, or the items of a list, go together.

// has is a cheap test for a field, with which a rule can leave early.
func (n *node) has(field string) bool { return n.fields()[field] != nil }

// texts returns the items of a list of strings.
func (n *node) texts() []string {
	values, _ := n.value.([]any)
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i], _ = value.(string)
	}
	return texts
}

func (n *node) contains(text string) bool { return slices.Contains(n.texts(), text) }

// ifSet runs a check on a field that may be missing.
func (n *node) ifSet(check check) {
	if n.set() {
		check(n)
	}
}

func notEmpty(n *node) {
	if n.empty() && n.index >= 0 {
		n.errorf(ruleRequired, "an item of %s may not be empty; fill it in, or remove it", n.parent.key)
	} else {
		n.require()
	}
}

// present is requires for structs that may be empty.
func present(fields ...string) check {
	return func(n *node) {
		for _, field := range fields {
			if !n.has(field) {
				n.at(field).require()
			}
		}
	}
}

func atLeastOne(fields ...string) check {
	return func(n *node) {
		chosen := n.chosen(fields)
		if len(chosen) == 0 {
			n.errorf(ruleRequired, "one of %s is required; add it", list(fields, "and"))
		}
		n.keepsOneOf(chosen)
	}
}

// union checks a struct in which one field, such as kind: User, says which of the others, such as user, is set.
func union(selector string, fieldFor map[string]string) check {
	return func(n *node) {
		choice := n.at(selector)
		if choice.empty() || choice.explained() {
			return
		}
		condition := "when " + selector + " is " + choice.str()
		for value, field := range fieldFor {
			if value != choice.str() {
				n.at(field).forbidWhen(condition)
			} else if !n.has(field) {
				n.at(field).requireWhen(condition)
			}
		}
	}
}

func noRepeats(list *node) { distinctBy("the same value", list.items(), (*node).text) }

// keyedBy checks that no two items of a list agree in all of the fields. A missing field counts as an empty one.
func keyedBy(fields ...string) check {
	return func(n *node) {
		distinctBy("the same "+list(fields, "and"), n.items(), func(item *node) string {
			var key strings.Builder
			for _, field := range fields {
				key.WriteString(item.at(field).str() + "\x00")
			}
			return key.String()
		})
	}
}

func distinctBy(what string, items []*node, keyOf func(*node) string) {
	seen := map[string]bool{}
	for _, item := range items {
		key := keyOf(item)
		if seen[key] {
			item.errorf(ruleDuplicate, "an earlier item has %s; remove or change one", what)
		}
		seen[key] = true
	}
}

func wildcardAlone(list *node) {
	if values := list.texts(); len(values) > 1 && slices.Contains(values, "*") {
		list.errorf(ruleConflict, `"*" covers everything; remove it, or the other items`)
	}
}

// orWildcard lets "*" through.
func orWildcard(check check) check {
	return func(n *node) {
		if n.str() != "*" {
			check(n)
		}
	}
}

func eachKey(check check) check {
	return func(n *node) {
		for key := range n.fields() {
			check(n.child(key, key))
		}
	}
}

func atMostEntries(limit int) check {
	return func(n *node) {
		if count := len(n.fields()); count > limit {
			n.errorf(ruleRange, "%d entries are too many; keep at most %d", count, limit)
		}
	}
}

// onlyLabelsAndAnnotations checks the metadata of a template whose objects the server names itself.
func onlyLabelsAndAnnotations(metadata *node) {
	labelsAndAnnotations(metadata)
	for _, field := range metadata.keysExcept("labels", "annotations") {
		if value := metadata.at(field); !value.empty() || field == "deletionGracePeriodSeconds" {
			value.forbidWhen("in this template, which takes only labels and annotations")
		}
	}
}
