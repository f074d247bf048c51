package planner

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kx-engine/kx/engine/internal/cluster/installation"
)

// ruleIrreversible marks what a rollback cannot undo.
const ruleIrreversible = "irreversible"

// isIrreversible warns of what going back cannot bring back, and reports whether the object has to stay as it is.
func (d *decision) isIrreversible() bool {
	const size, storedVersion = "spec.resources.requests.storage", "spec.versions.#(storage==true).name"
	switch {
	case d.Live == nil && (d.IsClaim() || d.IsContainer()):
		d.warn(ruleIrreversible, "it was deleted, and comes back empty: a rollback does not restore what it held")
	case d.IsClaim():
		now, errNow := resource.ParseQuantity(d.Live.Query(size).String())
		then, errThen := resource.ParseQuantity(d.wanted.encoded.Query(size).String())
		if errNow == nil && errThen == nil && now.Cmp(then) > 0 {
			d.warn(ruleIrreversible, "it stays as it is: it has grown to %s, and a claim cannot shrink to %s", &now, &then)
			return true
		}
	case d.IsDefinition() && d.Live != nil:
		for _, stored := range d.Live.Query("status.storedVersions").Array() {
			if !d.wanted.encoded.Query(fmt.Sprintf("spec.versions.#(name==%q)", stored.Str)).Exists() {
				d.warn(ruleIrreversible, "it stays as it is: objects may be stored in version %s, which the earlier CRD lacks", stored.Str)
				return true
			}
		}
		if now := d.Live.Query(storedVersion).Str; now != d.wanted.encoded.Query(storedVersion).Str {
			d.warn(ruleIrreversible, "objects that were written since stay stored in version %s", now)
		}
	}
	return false
}

// wasLeftByRollback reports an object whose manifest is still the one that a rollback could not apply. Such an entry has
// the digest of that manifest, and none of owned values.
func (d *decision) wasLeftByRollback(previous installation.Entry) bool {
	return d.Live != nil && previous.Owned == "" && (d.IsClaim() || d.IsDefinition()) && previous.Digest == d.Digest(d.wanted.encoded)
}
