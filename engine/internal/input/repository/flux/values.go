package flux

import (
	"cmp"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

var notInName = regexp.MustCompile(`\W`)

// asLiteral escapes a value for Helm's --set-string. Its --set-literal would not do, since that knows no escapes in a path.
var asLiteral = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`).Replace

// addValuesFrom adds the values of one item of valuesFrom.
func addValuesFrom(d *gitops.Delivery, cluster gitops.Cluster, values *gitops.Values, field fieldpath.Path) error {
	o := d.Owner
	reference := o.Body().Get(field...)
	key, target := cmp.Or(reference.Get("valuesKey").Text(), "values.yaml"), reference.Get("targetPath").Text()
	holder, found := referenced(d, cluster, field)
	entry, hasKey := gitops.Entry{}, false
	if found {
		entry, hasKey = gitops.Entries(holder.Object)[key]
	}
	switch known := found && !entry.Sealed; {
	case found && !hasKey && string(reference.Get("optional")) == "true":
		return nil
	case found && !hasKey:
		return o.Mistake(gitops.Below(field, "valuesKey"), "the %s %s has no key %q; add it, or correct valuesKey", holder.ID().Kind, holder.ID().Name, key)
	case target == "" && !known:
		d.Incomplete = true
		return nil
	case target == "":
		return mergeEntry(d, values, holder, entry, field)
	}
	parse, value := strvals.ParseInto, entry.Text
	place := func() manifest.Position { return o.Place(gitops.Below(field, "targetPath")) }
	switch {
	case !found || entry.Sealed:
		parse, value = strvals.ParseIntoString, asLiteral("${"+notInName.ReplaceAllString(key, "_")+"}")
	case string(reference.Get("literal")) == "true":
		parse, value = strvals.ParseIntoString, asLiteral(value)
	case len(value) > 1 && strings.ContainsAny(value[:1], `'"`) && value[0] == value[len(value)-1]:
		parse, value = strvals.ParseIntoString, strings.Trim(value, `'"`)
	}
	if found && holder.IsSecret() && !entry.Sealed {
		d.Sensitive = append(d.Sensitive, entry.Text, strings.Trim(entry.Text, `'"`))
	}
	// Flux merges the release's own values first, so that a targetPath can lead into one of their lists.
	values.MergeField(o, fieldpath.Path{"spec", "values"})
	if values.Set(target, value, parse, place) != nil { // the error could quote a Secret's value
		return o.Mistake(gitops.Below(field, "targetPath"), "Helm cannot set %s to the value of %q; check the path, and escape commas in the value or set literal", target, key)
	}
	return nil
}

func mergeEntry(d *gitops.Delivery, values *gitops.Values, holder gitops.Object, entry gitops.Entry, field fieldpath.Path) error {
	merged, err := values.Merge([]byte(entry.Text), func(path fieldpath.Path) manifest.Position {
		// The text is looked for as it was written, before any substitution.
		written := gitops.Entries(holder.Original())[entry.Path[1].(string)]
		return holder.PlaceInText(entry.Path, written.Text, path)
	})
	if err != nil { // it could quote a Secret's value
		return d.Owner.Mistake(field, "%s of the %s %s is not a YAML mapping of values; correct it", entry.Path, holder.ID().Kind, holder.ID().Name)
	}
	if holder.IsSecret() {
		fieldpath.EachLeaf(merged, func(_ fieldpath.Path, value any) {
			if text, ok := value.(string); ok && !gitops.HasPlaceholder(text) {
				d.Sensitive = append(d.Sensitive, text)
			}
		})
	}
	return nil
}
