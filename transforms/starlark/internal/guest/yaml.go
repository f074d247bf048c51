package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"
)

func decodeYAML(text string) (starlark.Value, error) {
	documents, err := yamlDocuments(text)
	switch {
	case err != nil:
		return nil, err
	case len(documents) > 1:
		return nil, errors.New("the text has several documents: use yaml.decode_all")
	case len(documents) == 0:
		return starlark.None, nil
	default:
		return documents[0], nil
	}
}

func decodeAllYAML(text string) (starlark.Value, error) {
	documents, err := yamlDocuments(text)
	return starlark.NewList(documents), err
}

// yamlDocuments leaves out empty documents.
func yamlDocuments(text string) (documents []starlark.Value, _ error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		value, err := fromYAML(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if value != starlark.None {
			documents = append(documents, value)
		}
	}
}

func fromYAML(n *yaml.Node, depth int) (_ starlark.Value, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if n.Kind == yaml.AliasNode {
		return fromYAML(n.Alias, depth+1)
	}
	if n.Kind == yaml.ScalarNode {
		return fromScalar(n)
	}
	if n.Tag != "!!map" && n.Tag != "!!seq" {
		return nil, unknownTag(n)
	}
	children := make([]starlark.Value, len(n.Content))
	for i, child := range n.Content {
		if children[i], err = fromYAML(child, depth+1); err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.SequenceNode {
		return starlark.NewList(children), nil
	}
	dict := new(starlark.Dict)
	for i := 0; i < len(children) && err == nil; i += 2 {
		switch key := cmp.Or(n.Content[i].Alias, n.Content[i]); {
		case key.Kind != yaml.ScalarNode:
			err = fmt.Errorf("line %d: a key must be a scalar", key.Line)
		case key.ShortTag() == "!!merge":
			err = merge(dict, children[i+1])
		default: // A key is the text that was written.
			err = dict.SetKey(starlark.String(key.Value), children[i+1])
		}
	}
	return dict, err
}

// merge applies a << key, which never overrides.
func merge(dict *starlark.Dict, from starlark.Value) error {
	sources, err := asObjects(from, nil)
	if err != nil {
		return errors.New("<< takes a map or a list of maps")
	}
	for _, source := range sources {
		for key, value := range source.(*starlark.Dict).Entries() {
			if !has(dict, key) {
				err = errors.Join(err, dict.SetKey(key, value))
			}
		}
	}
	return err
}

func unknownTag(n *yaml.Node) error {
	return fmt.Errorf("line %d: cannot read a value with the tag %s", n.Line, n.Tag)
}

func fromScalar(n *yaml.Node) (starlark.Value, error) {
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!null", "!!bool", "!!int", "!!float"}, n.Tag) {
		return nil, unknownTag(n)
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case nil:
		return starlark.None, nil
	case bool:
		return starlark.Bool(value), nil
	case int:
		return starlark.MakeInt(value), nil
	case int64:
		return starlark.MakeInt64(value), nil
	case uint64:
		return starlark.MakeUint64(value), nil
	case float64:
		if whole, ok := new(big.Int).SetString(strings.ReplaceAll(n.Value, "_", ""), 10); ok {
			return starlark.MakeBigInt(whole), nil
		}
		return starlark.Float(value), nil
	case string:
		return starlark.String(value), nil
	default: // A timestamp.
		return starlark.String(n.Value), nil
	}
}

func encodeYAML(unpack unpacker) (starlark.Value, error) {
	var value starlark.Value
	if err := unpack("value", &value); err != nil {
		return nil, err
	}
	document, err := toYAML(value, 0)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(document), encoder.Close())
	return starlark.String(text.String()), err
}

func toYAML(value starlark.Value, depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	n := &yaml.Node{}
	var children starlark.Tuple
	switch value := value.(type) {
	case starlark.String:
		if value == "<<" { // The library would write it as a merge key.
			return &yaml.Node{Kind: yaml.ScalarNode, Value: "<<", Style: yaml.DoubleQuotedStyle}, nil
		}
		return n, n.Encode(string(value)) // This quotes what YAML 1.1 would misread, such as "no".
	case starlark.Float:
		if _, err := appendJSON(nil, value, 0); err != nil {
			return n, n.Encode(float64(value))
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}, nil
	case starlark.NoneType, starlark.Bool, starlark.Int:
		text, err := appendJSON(nil, value, 0)
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(text)}, err
	case *starlark.Dict:
		n.Kind = yaml.MappingNode
		for key, item := range value.Entries() {
			children = append(children, key, item)
		}
	case starlark.Iterable:
		n.Kind = yaml.SequenceNode
		for item := range starlark.Elements(value) {
			children = append(children, item)
		}
	default:
		return nil, fmt.Errorf("a %s cannot be written as YAML", value.Type())
	}
	for _, child := range children {
		converted, err := toYAML(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, converted)
	}
	return n, nil
}
