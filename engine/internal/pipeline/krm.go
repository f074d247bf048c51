package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/parallel"
	"github.com/kx-engine/kx/wasm"
)

// The annotations with which a KRM host follows an object through a function. They never reach the output.
const (
	hostPrefix = "internal.config.kubernetes.io/"
	idKey      = hostPrefix + "id"
)

// IsHostAnnotation reports whether a key belongs to the host of a KRM function, under its present or former name.
func IsHostAnnotation(key string) bool {
	return strings.HasPrefix(key, hostPrefix) ||
		key == "config.kubernetes.io/path" || key == "config.kubernetes.io/index" || key == "config.k8s.io/id"
}

func (g *guest) runKRM(ctx context.Context, module *wasm.Module, b *batch) error {
	output, err := module.Run(ctx, g.resourceList(b), g.limits)
	b.stderr, b.perObject, b.drewRandom = output.Stderr, false, output.DrewRandom
	if err != nil {
		// A function that fails by itself gives its reasons as results.
		if b.takeResourceList(output.Stdout) == nil && b.findings.Err() != nil {
			return nil
		}
		return err
	}
	return b.takeResourceList(output.Stdout)
}

func (g *guest) resourceList(b *batch) []byte {
	items := make([]object.JSON, len(b.inputs))
	indexes, counts := make([]int, len(items)), map[string]int{}
	for i, o := range b.inputs {
		indexes[i] = counts[o.Position().File]
		counts[o.Position().File]++
	}
	parallel.For(len(items), func(i int) {
		// A script sees the same objects in transform_all as in transform.
		items[i] = b.inputs[i].Body()
		if !g.script {
			items[i] = tagged(b.inputs[i], i, indexes[i])
		}
	})
	config := g.config
	if config.Field("apiVersion") == nil || config.Field("kind") == nil {
		config = fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"function-config"},"data":%s}`, config)
	}
	var data []byte
	if g.data != nil {
		data = append([]byte(`,"data":`), g.data...)
	}
	return slices.Concat([]byte(`{"apiVersion":"config.kubernetes.io/v1","kind":"ResourceList","functionConfig":`), config, data,
		[]byte(`,"items":`), object.NewArray(items), []byte("}\n"))
}

func tagged(o *manifest.Object, id, index int) object.JSON {
	annotations := o.Metadata().Field("annotations")
	if !annotations.Unset() && annotations.Type() != object.Mapping {
		return o.Body()
	}
	// kyaml refuses an object on which a present and a former name disagree, so another host's tags step aside.
	members := slices.DeleteFunc(annotations.Entries(), func(m object.Member) bool { return IsHostAnnotation(m.Key.Text()) })
	for _, tag := range [][2]string{
		{hostPrefix + "path", filepath.ToSlash(o.Position().File)}, {hostPrefix + "index", strconv.Itoa(index)}, {idKey, strconv.Itoa(id + 1)},
	} {
		members = append(members, object.Member{Key: object.Quote(tag[0]), Value: object.Quote(tag[1])})
	}
	body, _ := o.Body().Set(object.NewObject(members), "metadata", "annotations") // metadata is a mapping or unset
	return body
}

// Untagged returns body with the host annotations that original has, and no others. The original may be nil.
func Untagged(body, original object.JSON) object.JSON {
	annotations, before := body.Get("metadata", "annotations"), original.Get("metadata", "annotations")
	if !annotations.Unset() && annotations.Type() != object.Mapping {
		return body
	}
	members := annotations.Entries()
	own := slices.DeleteFunc(slices.Clone(members), func(m object.Member) bool { return IsHostAnnotation(m.Key.Text()) })
	restored := slices.DeleteFunc(before.Entries(), func(m object.Member) bool { return !IsHostAnnotation(m.Key.Text()) })
	value := object.NewObject(append(own, restored...))
	switch {
	case len(own) == len(members) && len(restored) == 0:
		return body
	case !value.Filled() && (before == nil || before.Filled()):
		return body.Delete("metadata", "annotations")
	case !value.Filled():
		value = before
	}
	if edited, err := body.Set(value, "metadata", "annotations"); err == nil {
		return edited
	}
	return body
}

func (b *batch) takeResourceList(stdout []byte) error {
	list, err := b.parseResourceList(stdout)
	if err != nil {
		return err
	}
	results, err := parseResults(list.Field("results"))
	if err != nil {
		return fmt.Errorf("its output is malformed: %w", err)
	}
	items := list.Field("items")
	switch {
	case b.step.check && !items.Filled(): // a check need not repeat its input
	case items.Type() == object.Array || items.Type() == object.Null:
		err = b.takeList(b.untag(items.List()))
	default:
		err = errors.New(`its output has no list of "items"`)
	}
	if len(results) > 0 {
		inputs, outputs := newDirectory(b.inputs), newDirectory(slices.Concat(b.outputs...))
		for _, r := range results {
			if b.inTime.Err() != nil {
				return context.Cause(b.inTime)
			}
			o := inputs.find(r.obj)
			if o == nil {
				o = outputs.find(r.obj)
			}
			b.findings = append(b.findings, b.step.finding(r, o))
		}
	}
	return err
}

func (b *batch) untag(bodies []object.JSON) []item {
	items := make([]item, len(bodies))
	inputs := newDirectory(b.inputs)
	parallel.For(len(items), func(i int) {
		body, metadata := bodies[i], bodies[i].Field("metadata")
		items[i].claims = -1
		original := inputs.find(object.Ref{
			APIVersion: body.Field("apiVersion").Text(), Kind: body.Field("kind").Text(),
			Namespace: metadata.Field("namespace").Text(), Name: metadata.Field("name").Text(),
		})
		if id, err := strconv.Atoi(metadata.Get("annotations", idKey).Text()); err == nil && id >= 1 && id <= len(b.inputs) {
			items[i].claims, original = id-1, b.inputs[id-1]
		}
		if original == nil {
			items[i].body = Untagged(body, nil)
		} else {
			items[i].body = Untagged(body, original.Body())
		}
	})
	return items
}

func (b *batch) parseResourceList(stdout []byte) (object.JSON, error) {
	if len(bytes.TrimSpace(stdout)) == 0 {
		return nil, errors.New("it wrote nothing; a KRM function writes a ResourceList, even if it changes nothing")
	}
	if err := b.checkReplySize(jsonMarks, stdout); err != nil {
		return nil, err
	}
	list, err := object.Parse(stdout)
	if err != nil {
		if err := b.checkReplySize(yamlMarks, stdout); err != nil {
			return nil, err
		}
		documents, findings := manifest.File{Name: "stdout"}.Documents(stdout)
		if len(findings) > 0 {
			return nil, fmt.Errorf("its output is malformed: %s; other text belongs on stderr", findings[0])
		}
		if len(documents) != 1 {
			return nil, fmt.Errorf("its output is %d documents, not one ResourceList; if it answers line by line, set protocol to each", len(documents))
		}
		list = documents[0].Value
	}
	if kind := list.Field("kind"); list.Type() != object.Mapping || kind != nil && !kind.Is("ResourceList") && !kind.Is("List") {
		return nil, errors.New("its output is not a ResourceList")
	}
	return list, nil
}
