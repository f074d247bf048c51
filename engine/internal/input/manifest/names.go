package manifest

import "go.yaml.in/yaml/v3"

// parse is parseTree for the origin's text, with its keys read as the file wants them.
func (src *origin) parse() (*yaml.Node, error) {
	document, err := parseTree(src.text)
	if err == nil && document != nil && src.keysAreNames {
		quoteKeys(document)
	}
	return document, err
}

// quoteKeys makes each key the text that it is spelt as, so that "no" does not become "false". It leaves a chart's values
// and a patch alone: their keys must match those that Helm and kubectl read in other files.
func quoteKeys(node *yaml.Node) {
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			quoteKeys(child)
		case i%2 == 0 && child.Kind == yaml.ScalarNode && child.Style == 0 && child.Value != "" && !isMergeKey(child):
			child.Style = yaml.DoubleQuotedStyle
		case i%2 == 1 && node.Content[i-1].Value != "values" && node.Content[i-1].Value != "patch":
			quoteKeys(child)
		}
	}
}
