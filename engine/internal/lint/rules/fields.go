package rules

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/schema"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object/kinds"
)

// walk checks a value against its type, and then against the rules for that type. It reports whether the value had the
// right shape.
func (n *node) walk(t *schema.Type) bool {
	if n.value == nil && n.index >= 0 && t.Shape != schema.Struct {
		return true // the server reads a blank item as a zero value
	}
	if !fits(t.Shape, n.value) {
		n.malformed(manifest.Error, ruleType, "%s", n.mismatch(t))
		return false
	}
	switch t.Shape {
	case schema.Struct:
		n.walkStruct(t)
	case schema.List:
		for _, item := range n.items() {
			item.walk(t.Elem)
		}
	case schema.Map:
		for key, value := range n.fields() {
			n.child(key, value).walk(t.Elem)
		}
	case schema.Enum:
		n.checkEnum(t)
	default:
		return n.parses(t.Shape)
	}
	return true
}

func fits(shape schema.Shape, value any) bool {
	switch value.(type) {
	case map[string]any:
		return shape == schema.Struct || shape == schema.Map || shape == schema.Any
	case []any:
		return shape == schema.List || shape == schema.Any
	case bool:
		return shape == schema.Bool || shape == schema.Any
	case float64:
		return shape == schema.Float || shape == schema.Quantity || shape == schema.Any
	case int64:
		return slices.Contains([]schema.Shape{schema.Int32, schema.Int64, schema.Float, schema.Quantity, schema.IntOrString, schema.Any}, shape)
	case string:
		return slices.Contains([]schema.Shape{schema.String, schema.Enum, schema.Quantity, schema.IntOrString, schema.Bytes, schema.Time, schema.Any}, shape)
	}
	return shape == schema.Any || shape == schema.Struct
}

func (n *node) mismatch(t *schema.Type) string {
	want, advice := "a string", ""
	_, isMap := n.value.(map[string]any)
	_, isList := n.value.([]any)
	switch t.Shape {
	case schema.Struct, schema.Map:
		want, advice = "a map", "; write it as key: value pairs"
		if isList {
			advice = `; write its keys without a leading "- "`
		}
	case schema.List:
		want, advice = "a list", `; start each item with "- "`
	case schema.Bool:
		want = "true or false"
		if n.value == "true" || n.value == "false" {
			advice = "; remove the quotes"
		}
	case schema.Int32, schema.Int64, schema.Float:
		want = "a whole number"
		if n.str() != "" && strings.Trim(n.str(), "-0123456789") == "" {
			advice = "; remove the quotes"
		}
	case schema.IntOrString:
		want = "a whole number or a string"
	case schema.Quantity:
		want = "a quantity such as 500m or 2Gi"
	default:
		advice = "; put it in quotes"
		if isMap || isList {
			advice = "; give one value, with nothing nested under it"
		}
	}
	return fmt.Sprintf("%s is not %s%s", n, want, advice)
}

// parses checks the scalars that have a syntax or a range of their own.
func (n *node) parses(shape schema.Shape) bool {
	rule, problem := ruleType, ""
	switch shape {
	case schema.Int32, schema.IntOrString:
		switch {
		case n.int() <= math.MaxInt32 && n.int() >= math.MinInt32:
		case shape == schema.Int32:
			rule, problem = ruleRange, fmt.Sprintf("does not fit in 32 bits, so the server would store %d", int32(n.int()))
			n.overflows = append(n.overflows, n.obj.Errorf(rule, n.path(), "%s %s", n, problem))
		default:
			problem = "does not fit in 32 bits"
		}
	case schema.Quantity:
		if _, ok := n.quantity(); !ok {
			rule, problem = ruleQuantity, "is not a quantity; write a number and then at most a suffix such as m, k, M, G, Ki, Mi or Gi"
		}
	case schema.Bytes:
		if _, err := base64.StdEncoding.DecodeString(n.str()); err != nil {
			problem = "is not base64; encode it"
			if n.secret() {
				problem += ", or move it to stringData"
			}
		}
	case schema.Time:
		if _, err := time.Parse(time.RFC3339, n.str()); err != nil {
			problem = "is not a time such as 2030-01-31T12:00:00Z"
		}
	}
	if problem != "" {
		n.malformed(manifest.Error, rule, "%s %s", n, problem)
	}
	return problem == ""
}

func (n *node) walkStruct(t *schema.Type) {
	n.described = t
	if !n.unread && n.isIgnored() {
		n.mark(true)
		n.withoutVerdict(func() { n.walkStruct(t) })
		return
	}
	rules, gates := n.rules[t.Name], n.gates[t.Name]
	for key, value := range n.fields() {
		field, member := n.child(key, value), t.Member(key)
		if member == nil || !member.In(n.minor) {
			field.unknownField(t, member)
		} else if g, gated := gates[key]; gated && g.isOff(n.minor) {
			field.warnDropped(g)
			n.withoutVerdict(func() { field.walkField(member, rules[key]) })
		} else {
			field.walkField(member, rules[key])
		}
	}
	n.checkRequired(t)
	if check := rules[whole]; check != nil {
		check(n)
	}
}

// isIgnored picks out the structs that the server decodes and then puts aside, whatever they hold.
func (n *node) isIgnored() bool {
	switch n.described.Name {
	case "v1.Volume":
		return replacedByClaim(n)
	case "v1.NodeConfigSource":
		return true
	}
	return false
}

func (n *node) walkField(member *schema.Member, check check) {
	if n.value == "" && emptyMeansUnset(member) || !n.walk(member.Type) {
		return
	}
	if member.Set || member.Keys != nil {
		n.checkListKeys(member)
	}
	if check != nil && (!n.empty() || member.Pointer || member.Required && n.value != "") {
		check(n)
	}
}

// emptyMeansUnset picks out the enums for which the server takes an empty string as no choice.
func emptyMeansUnset(member *schema.Member) bool {
	return member.Type.Shape == schema.Enum && (!member.Pointer || member.Name == "reclaimPolicy")
}

func (n *node) unknownField(in *schema.Type, member *schema.Member) {
	if member != nil {
		n.malformed(n.unknown(), ruleUnknownField, "%s", n.absence("this field", member))
		return
	}
	var advice string
	if match, ok := nearest.Match(n.key, in.Names(n.minor)); ok {
		advice = "did you mean " + match + "?"
		if meant := n.parent.at(match); !meant.set() {
			meant.mark(true)
		}
	} else if home := homeOf(in, n.key, n.minor); home != "" {
		advice = "it belongs under " + home
	} else if outer := n.outerHome(); outer != nil {
		advice = "it belongs further out, under " + cmp.Or(outer.path().String(), "the object itself")
	} else if names := in.Names(n.minor); len(names) <= 6 {
		advice = "the fields here are " + list(names, "and")
	} else {
		advice = "check its indentation, or remove it"
	}
	n.malformed(n.unknown(), ruleUnknownField, "unknown field %s; %s", quote(n.key), advice)
}

// homeOf finds the only field of t that has a field called name, for a line that is not indented far enough.
func homeOf(t *schema.Type, name string, minor int) string {
	home := ""
	for _, member := range t.Members {
		if inner := member.Type.Member(name); member.Type.Shape == schema.Struct && inner != nil && inner.In(minor) {
			if home != "" {
				return ""
			}
			home = member.Name
		}
	}
	return home
}

// outerHome finds an enclosing struct that lacks a field of this name, for a line that is indented too far.
func (n *node) outerHome() *node {
	for outer := n.parent.parent; outer != nil; outer = outer.parent {
		if outer.described != nil && outer.described.Member(n.key) != nil && !outer.at(n.key).set() {
			return outer
		}
	}
	return nil
}

func (r *Report) absence(what string, member *schema.Member) string {
	if r.minor < member.Since {
		return fmt.Sprintf("%s came with Kubernetes 1.%d, and the target is 1.%d; remove it, or upgrade", what, member.Since, r.minor)
	}
	return fmt.Sprintf("%s was removed in Kubernetes 1.%d; remove it", what, member.Until+1)
}

func (n *node) checkEnum(t *schema.Type) {
	switch member := t.Member(n.str()); {
	case member == nil:
		n.notOneOf(t.Names(n.minor))
	case !member.In(n.minor):
		n.malformed(n.unknown(), ruleEnum, "%s", n.absence(n.String(), member))
	default:
		if g, closed := n.closedGate(t, member.Name); closed {
			n.needsGate(g)
		}
	}
}

func (n *node) notOneOf(allowed []string) {
	allowed = slices.DeleteFunc(slices.Clone(allowed), func(value string) bool { return value == "" })
	advice := "use " + list(allowed, "or")
	if match, ok := nearest.Match(n.str(), allowed); ok {
		advice = "did you mean " + match + "?"
	}
	n.malformed(n.unknown(), ruleEnum, "%s is not allowed here; %s", n, advice)
}

// OnlyServerSide is in the message of a finding that other ways to apply let pass.
const OnlyServerSide = "which server-side apply refuses"

// checkListKeys finds what makes server-side apply refuse a list that a plain create would take.
func (n *node) checkListKeys(member *schema.Member) {
	items := n.items()
	if len(items) < 2 {
		return
	}
	seen := make(map[string]int, len(items))
	for i, item := range items {
		var key []string
		if member.Set {
			key = []string{item.text()}
		}
		for _, name := range member.Keys {
			if field := item.at(name); field.set() {
				key = append(key, name+" "+field.text())
			} else if fallback := member.Type.Elem.Member(name).Default; fallback != "" {
				key = append(key, name+" "+fallback)
			}
		}
		id := strings.Join(key, " and ")
		if first, repeated := seen[id]; repeated && key != nil {
			item.mark(false)
			item.record(n.verdict(), ruleDuplicate, "%s[%d] has %s too, %s; remove or change one", n.key, first, id, OnlyServerSide)
		} else {
			seen[id] = i
		}
	}
}

func (n *node) checkRequired(t *schema.Type) {
	for _, member := range t.Members {
		if !member.Required || !member.In(n.minor) {
			continue
		}
		value := n.fields()[member.Name]
		if items, isList := value.([]any); value != nil && value != "" && (!isList || len(items) > 0) {
			continue
		}
		switch field := n.at(member.Name); {
		case mayBeOmitted(t.Name, member.Name):
		case isUnproven(t.Name):
			field.warnf(ruleRequired, "the API declares %s as required; add it", member.Name)
		default:
			field.require()
		}
	}
}

// mayBeOmitted lists the fields that are declared as required, but whose zero value the server takes.
func mayBeOmitted(typeName, field string) bool {
	switch typeName + "." + field {
	case "v1.HTTPHeader.value", "v1.Sysctl.value", "v1.SleepAction.seconds", "v1.PreferredSchedulingTerm.preference",
		"v1.ISCSIVolumeSource.lun", "v1.ISCSIPersistentVolumeSource.lun", "v1.LimitRangeSpec.limits",
		"batch/v1.PodFailurePolicy.rules", "meta.k8s.io/v1.GroupResource.group",
		"storage.k8s.io/v1.CSIDriver.spec", "storage.k8s.io/v1.CSINode.spec", "storage.k8s.io/v1.CSINodeSpec.drivers",
		"storage.k8s.io/v1.TokenRequest.audience", "v1.Event.involvedObject",
		"v1.TypedLocalObjectReference.kind", "v1.TypedLocalObjectReference.name",
		"discovery.k8s.io/v1.ForZone.name", "resource.k8s.io/v1.ResourcePool.generation",
		"resource.k8s.io/v1.Counter.value", "resource.k8s.io/v1.DeviceCapacity.value", "apps/v1.ControllerRevision.revision",
		"v1.ScaleIOVolumeSource.secretRef", "v1.ScaleIOPersistentVolumeSource.secretRef":
		return true
	}
	return strings.HasPrefix(typeName, "apiextensions.k8s.io/") // the server's own code checks these
}

// isUnproven picks out the APIs whose declarations have not been compared with what a server insists on.
func isUnproven(typeName string) bool {
	apiVersion := typeName[:strings.LastIndex(typeName, ".")]
	return kinds.Prerelease(apiVersion) || strings.HasPrefix(typeName, "certificates.k8s.io/v1.Pod")
}

func list(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}
