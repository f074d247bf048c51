package render

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"
)

// parsed is a file's template and those that it defines, by name. They call the limits as they run.
type parsed struct {
	trees map[string]*parse.Tree
	err   error
}

var callable struct {
	once  sync.Once
	names map[string]any
}

// functionNames has every function that a template may call.
func functionNames() map[string]any {
	callable.once.Do(func() {
		callable.names = (&execution{}).functions(Input{}, false)
		for _, builtin := range []string{"and", "or", "not", "call", "index", "slice", "len"} {
			callable.names[builtin] = true
		}
		// A chart must not be able to lower the depth.
		delete(callable.names, leaveFunction)
	})
	return callable.names
}

func parseTemplate(f file) parsed {
	trees, err := parse.Parse(f.name, f.text, "", "", functionNames())
	if err != nil {
		place, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "), ": ")
		return parsed{err: fmt.Errorf("parse error at (%s): %s", place, cause)}
	}
	for _, tree := range trees {
		instrument(tree.Root)
	}
	return parsed{trees: trees}
}

func (p parsed) addTo(set *template.Template) {
	for name, tree := range p.trees {
		template.Must(set.AddParseTree(name, tree))
	}
}

// instrument adds calls of the limits where a template works without calling a function: in each turn of a loop, around
// each template action, and where it prints a value.
func instrument(list *parse.ListNode) {
	if list == nil {
		return
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, printAction.Pipe.Cmds...)
			}
		case *parse.TemplateNode:
			nodes = append(nodes, enterAction, node, leaveAction)
			continue
		case *parse.IfNode:
			instrument(node.List)
			instrument(node.ElseList)
		case *parse.WithNode:
			instrument(node.List)
			instrument(node.ElseList)
		case *parse.RangeNode:
			instrument(node.List)
			instrument(node.ElseList)
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, parse.Node(tickAction))
		}
		nodes = append(nodes, node)
	}
	list.Nodes = nodes
}

const printFunction, enterFunction, leaveFunction, tickFunction = "kxPrint", "kxEnter", "kxLeave", "kxTick"

var printAction, enterAction, leaveAction, tickAction = action(printFunction), action(enterFunction), action(leaveFunction), action(tickFunction)

func action(function string) *parse.ActionNode {
	trees, _ := parse.Parse(function, "{{"+function+"}}", "", "", map[string]any{function: true}) // the text is valid
	return trees[function].Root.Nodes[0].(*parse.ActionNode)
}
