package engine

import (
	"context"
	"encoding/json"
	"time"
)

// Drift says how the cluster differs from an installation's current revision.
type Drift struct {
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	// Objects is empty if there is no drift.
	Objects []DriftedObject `json:"objects"`
}

// DriftedObject is a member that is gone, or that has fields which differ.
type DriftedObject struct {
	Ref
	Deleted bool           `json:"deleted"`
	Fields  []DriftedField `json:"fields"`
}

// DriftedField is one field that differs. Its values are JSON, with what is secret masked.
type DriftedField struct {
	Path string `json:"path"`
	// Change is "changed", "removed" or "added".
	Change   string          `json:"change"`
	Expected json.RawMessage `json:"expected,omitempty"`
	Actual   json.RawMessage `json:"actual,omitempty"`
	// Masked is true where Expected or Actual is not the real value, because all or part of that is secret.
	Masked bool `json:"masked,omitempty"`
	// Manager and Time say who last wrote the field. The API server keeps no record of who removed one.
	Manager string    `json:"manager,omitempty"`
	Time    time.Time `json:"time,omitzero"`
}

// Drift compares the cluster with the installation's current revision. It reads no source, and needs only the right to
// read. Fields that known controllers add, and those under kx/ignore-fields, are no drift.
func (c *Cluster) Drift(ctx context.Context, in Input) (*Drift, error) {
	opened, err := c.open(ctx, in)
	if err != nil {
		return nil, err
	}
	revision, drifted, err := opened.Drift(ctx)
	if err != nil {
		return nil, publicError(err, opened.Secrets())
	}
	result := &Drift{Name: opened.Name, Revision: revision, Objects: make([]DriftedObject, len(drifted))}
	for i, d := range drifted {
		result.Objects[i] = DriftedObject{Ref: Ref(d.Object), Deleted: d.Deleted, Fields: []DriftedField{}}
		for _, f := range d.Fields {
			result.Objects[i].Fields = append(result.Objects[i].Fields, DriftedField{
				Path: f.Shown.Path, Change: f.Change, Expected: f.Shown.Before, Actual: f.Shown.After, Masked: f.Shown.Masked,
				Manager: f.Manager, Time: f.Time,
			})
		}
	}
	return result, nil
}
