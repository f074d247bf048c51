package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/engine/internal/change/graph/annotation"
	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// statusSchema is what a CRD says about its objects' status. The zero value claims nothing.
type statusSchema struct {
	// impossible is true if the API server would drop any status.
	impossible bool
	// declaresHealth is true if it declares conditions, a phase or the like. Many kinds have a status that nobody writes.
	declaresHealth, declaresGeneration bool
	columns                            []column
}

// column is one that kubectl get prints for a kind, and whose heading says that it shows health.
type column struct {
	heading, path string
	find          func(map[string]any) []any
}

// The headings of columns that hold a phase, and of those that hold true or false.
var (
	phaseHeadings = []string{"status", "phase", "state", "health"}
	flagHeadings  = []string{"ready", "healthy", "available"}
)

func schemaOf(crd object.JSON, version string) statusSchema {
	const anything = "x-kubernetes-preserve-unknown-fields"
	served := crd.Query(`spec.versions.#(name=="` + version + `")`)
	root := served.Get("schema.openAPIV3Schema")
	status := root.Get("properties.status")
	open := !root.Exists() || crd.Query("spec.preserveUnknownFields").Bool()
	if status.Exists() {
		open = open || status.Get("type").Str != "object" || status.Get(anything).Bool() ||
			len(status.Get("properties").Map()) > 0 || status.Get("additionalProperties").Exists()
	} else {
		open = open || root.Get(anything).Bool()
	}
	declared := func(name string) bool { return status.Get("properties." + name).Exists() }
	schema := statusSchema{impossible: !open, columns: healthColumns(served.Get("additionalPrinterColumns"))}
	schema.declaresHealth = len(schema.columns) > 0 || declared("conditions") || slices.ContainsFunc(phaseNouns, declared)
	schema.declaresGeneration = declared("observedGeneration")
	return schema
}

func healthColumns(all gjson.Result) (columns []column) {
	for _, entry := range all.Array() {
		heading, path := strings.ToLower(entry.Get("name").Str), entry.Get("jsonPath").Str
		// A Status column often shows a condition's message, which is prose and no phase.
		isProse := slices.Contains([]string{"message", "reason"}, lastWord(path))
		if !strings.HasPrefix(path, ".status.") || isProse || !slices.Contains(slices.Concat(phaseHeadings, flagHeadings), heading) {
			continue
		}
		if find, err := annotation.JSONPath("{" + path + "}"); err == nil {
			columns = append(columns, column{heading, path[1:], find})
		}
	}
	return columns
}

// readColumns reads the fields that the kind's authors chose to show its health by.
func (r *statusReader) readColumns(columns []column) {
	if len(columns) == 0 {
		return
	}
	obj := object.JSON(r.object.Raw).Map()
	for _, column := range columns {
		values := column.find(obj)
		switch {
		case len(values) == 1:
			r.readCell(column, fmt.Sprint(values[0]))
		case len(values) == 0 && strings.HasPrefix(column.path, "status.conditions[?") && slices.Contains(flagHeadings, column.heading):
			r.add(rankPartObjection, Pending, "it does not report yet whether it is "+column.heading)
		}
	}
}

func (r *statusReader) readCell(column column, value string) {
	switch lower := strings.ToLower(value); {
	case lower == "true" || lower == "false":
		r.readFlag(column.path, lower == "true")
	case fraction.MatchString(value):
		r.readFraction(column.path, value)
	case slices.Contains(phaseHeadings, column.heading):
		r.readWholePhase(column.path, value)
	}
}

// schemaCache reads each kind's CRD once.
type schemaCache struct{ schemas sync.Map }

func (c *schemaCache) get(ctx context.Context, client kube.Reader, resource *kube.Resource) statusSchema {
	if resource == nil {
		return statusSchema{}
	}
	read, _ := c.schemas.LoadOrStore(resource.APIVersion()+"/"+resource.Plural, sync.OnceValue(func() statusSchema {
		ctx, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		crd, _ := client.Get(ctx, resource.Definition()) // many users may not read CRDs, and the other rules work without
		return schemaOf(crd, resource.Version)
	}))
	return read.(func() statusSchema)()
}
