package risk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/change/plan"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/phrase"
)

// webhookChanges finds the webhooks that come, go or change. A new CA bundle is routine, and is left out.
func webhookChanges(c change) (messages []string) {
	if c.IsDefinition() {
		converts := func(crd object.JSON) bool { return crd.Get("spec", "conversion", "strategy").Is("Webhook") }
		if converts(c.after()) && !converts(c.before()) {
			return []string{"gains a conversion webhook"}
		}
	}
	if c.Action == plan.Delete || !c.is("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration") {
		return nil
	}
	before, after := c.before().Get("webhooks").List(), c.after().Get("webhooks").List()
	named := func(list []object.JSON, like object.JSON) int {
		return slices.IndexFunc(list, func(other object.JSON) bool { return other.Get("name").Is(like.Get("name").Text()) })
	}
	for _, webhook := range after {
		name := webhook.Get("name").Text()
		if at := named(before, webhook); at < 0 {
			messages = append(messages, "adds "+name+" "+reachOf(webhook))
		} else if fields := c.changedSettings(before[at], webhook); len(fields) > 0 {
			messages = append(messages, "changes "+commas(fields)+" of "+name+", now "+reachOf(webhook))
		}
	}
	for i, webhook := range before {
		if named(after, webhook) < 0 && c.touches(fieldpath.Path{"webhooks", i}.String()) {
			messages = append(messages, "removes "+webhook.Get("name").Text())
		}
	}
	return messages
}

// webhookDefaults are what the server fills in, so that a setting which is left out can be compared with a live one.
var webhookDefaults = map[string]string{
	"failurePolicy": `"Fail"`, "matchPolicy": `"Equivalent"`, "timeoutSeconds": "10", "reinvocationPolicy": `"Never"`,
	"namespaceSelector": "{}", "objectSelector": "{}", "scope": `"*"`, "port": "443",
}

// changedSettings names the fields in which two versions of a webhook differ.
func (c change) changedSettings(before, after object.JSON) (names []string) {
	if !c.touches("webhooks") {
		return nil
	}
	for _, member := range slices.Concat(after.Entries(), before.Entries()) {
		name := member.Key.Text()
		if !object.Equal(withoutDefaults(name, before.Get(name)), withoutDefaults(name, after.Get(name))) {
			names = append(names, name)
		}
	}
	return without(names, nil)
}

// withoutDefaults returns a value that stands under a key, less its defaults and CA bundles. It is null if nothing is left.
func withoutDefaults(key string, value object.JSON) object.JSON {
	null := object.JSON("null")
	switch {
	case value.Unset() || key == "caBundle" || string(value) == webhookDefaults[key] || string(value) == "[]":
		return null
	case value.Type() == object.Array:
		items := value.List()
		for i := range items {
			items[i] = withoutDefaults("", items[i])
		}
		return object.NewArray(items)
	case value.Type() == object.Mapping:
		var members []object.Member
		for name, member := range value.Members() {
			member = withoutDefaults(name.Text(), member)
			if !member.Unset() {
				members = append(members, object.Member{Key: name, Value: member})
			}
		}
		return object.NewObject(members).Sorted()
	}
	return value
}

func reachOf(webhook object.JSON) string {
	var resources []string
	for _, rule := range webhook.Get("rules").Elements() {
		resources = append(resources, texts(rule.Get("resources"))...)
	}
	policy := cmp.Or(webhook.Get("failurePolicy").Text(), "Fail")
	return "for " + cmp.Or(phrase.Some(without(resources, nil)), "no resource") + " (failurePolicy " + policy + ")"
}

// versionChanges finds the versions that a CRD starts or stops to serve, and a move of its storage version.
func versionChanges(c change) []string {
	if !c.IsDefinition() || c.Live == nil || c.Action == plan.Delete || !c.touches("spec.versions") {
		return nil
	}
	versions := func(crd object.JSON, flag string) (names []string) {
		for _, version := range crd.Get("spec", "versions").Elements() {
			if version.Query(flag).Bool() {
				names = append(names, version.Get("name").Text())
			}
		}
		return names
	}
	var parts []string
	before, after := c.before(), c.after()
	if dropped := without(versions(before, "served"), versions(after, "served")); len(dropped) > 0 {
		parts = append(parts, "stops serving "+commas(dropped))
	}
	if added := without(versions(after, "served"), versions(before, "served")); len(added) > 0 {
		parts = append(parts, "starts serving "+commas(added))
	}
	if old, next := commas(versions(before, "storage")), commas(versions(after, "storage")); old != next {
		parts = append(parts, "stores "+next+" (was "+old+")")
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{strings.Join(parts, "; ")}
}
