package origin

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/chart/render"
	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object/fieldpath"
)

// Blame returns the line of the user's value that makes the chart fail, or else that of the source.
func (c *Chart) Blame(ctx context.Context, failure error) manifest.Position {
	// Each try of a chart that is over a limit would take as long as the limit allows.
	if _, overLimit := errors.AsType[render.LimitError](failure); overLimit {
		return c.Source.Position
	}
	if path := c.refusedBySchema(failure.Error()); path != nil {
		return c.userValues().place(path).Editable()
	}
	// A switch mostly just turns on the template in which another value is wrong.
	switches, others := split(settingsOf(c.Given), setting.isBool)
	// A chart may need most of its values, and fail without them too. Its message often quotes the one that is wrong.
	quoted, _ := split(others, func(s setting) bool { return len(s.text()) > 3 && strings.Contains(failure.Error(), s.text()) })
	for _, group := range [][]setting{quoted, others, switches} {
		if path := c.culprit(ctx, group); path != nil {
			return c.userValues().place(path).Editable()
		}
	}
	return c.Source.Position
}

// culprit returns the first of a group's values without which the chart renders, or nil.
func (c *Chart) culprit(ctx context.Context, group []setting) fieldpath.Path {
	if len(group) == 0 || ctx.Err() != nil {
		return nil
	}
	// A list with a hole in it may be wrong in a new way, so it goes as a whole.
	var paths []fieldpath.Path
	for _, s := range group {
		paths = append(paths, keysOf(s.path))
	}
	paths = slices.CompactFunc(paths, slices.Equal)
	if _, err := c.Render(ctx, without(c.Given, paths...), ""); err != nil {
		return nil
	}
	if len(paths) == 1 {
		return paths[0]
	}
	if path := c.culprit(ctx, group[:len(group)/2]); path != nil {
		return path
	}
	return c.culprit(ctx, group[len(group)/2:])
}

// schemaComplaint matches a line of Helm's report on a schema: a chart's name, or a JSON pointer into that chart's values
// with any key that is not allowed there.
var schemaComplaint = regexp.MustCompile(`(?m)(\S+):$|- at '([^']*)': (?:additional properties '([^']*)')?`)

// refusedBySchema returns the first of the user's values that such a report names, or nil.
func (c *Chart) refusedBySchema(report string) fieldpath.Path {
	var root fieldpath.Path
	for _, match := range schemaComplaint.FindAllStringSubmatch(report, -1) {
		if name := match[1]; name != "" {
			root = nil
			if subcharts(c.Helm)[name] != nil {
				root = fieldpath.Path{name}
			}
			continue
		}
		path := slices.Clone(root)
		for _, token := range strings.Split(match[2], "/")[1:] {
			var step any = strings.NewReplacer("~1", "/", "~0", "~").Replace(token)
			parent, _ := fieldpath.Get(c.Given, path)
			if _, isList := parent.([]any); isList {
				step, _ = strconv.Atoi(token)
			}
			path = append(path, step)
		}
		if match[3] != "" {
			path = append(path, match[3])
		}
		if _, given := fieldpath.Get(c.Given, path); given && len(path) > 0 {
			return path
		}
	}
	return nil
}
