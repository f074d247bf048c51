package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
	"time"
)

// The limits on one rendering of a chart. Helm's engine has none and cannot be interrupted, so kx adds calls to the
// templates that check them.
const (
	maxRenderTime = 2 * time.Minute
	// maxHeapGrowth is how much the process's heap may grow while a chart renders.
	maxHeapGrowth = 2 << 30
	maxOutput     = 64 << 20
	maxTplDepth   = 200
	// maxSequence bounds the lists that until, untilStep and seq make.
	maxSequence = 10_000_000
)

// limitError is a refusal to go on with a chart.
type limitError string

func (e limitError) Error() string { return string(e) }

// watchdog enforces the limits in one rendering.
type watchdog struct {
	ctx             context.Context
	started, polled time.Time
	heapAtStart     uint64
	tplDepth        int
	// stopped is why the rendering was stopped. Helm's engine keeps only the text of an error.
	stopped error
}

func newWatchdog(ctx context.Context) *watchdog {
	return &watchdog{ctx: ctx, started: time.Now(), heapAtStart: heapSize()}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// stop ends the rendering. text/template turns a function's panic into an error.
func (w *watchdog) stop(err error) {
	w.stopped = err
	panic(err)
}

func (w *watchdog) tick() string {
	now := time.Now()
	if now.Sub(w.polled) < time.Millisecond {
		return ""
	}
	switch w.polled = now; {
	case w.ctx.Err() != nil:
		w.stop(w.ctx.Err())
	case now.Sub(w.started) > maxRenderTime:
		w.stop(limitError(fmt.Sprintf("its templates ran for longer than the limit of %s; look for a loop without an end", maxRenderTime)))
	case heapSize() > w.heapAtStart+maxHeapGrowth:
		w.stop(limitError(fmt.Sprintf("its templates use more than the limit of %d GiB of memory", maxHeapGrowth>>30)))
	}
	return ""
}

func (w *watchdog) allow(function string, size, limit float64) {
	if math.Abs(size) > limit {
		w.stop(limitError(fmt.Sprintf("a template asks %s for a length of %.0f, and the limit is %.0f", function, math.Abs(size), limit)))
	}
}

// functions returns those that instrumented templates call, and bounded forms of those that allocate what they are told.
func (w *watchdog) functions() template.FuncMap {
	functions := template.FuncMap{
		"kxTick": w.tick,
		"kxEnter": func(text string) string {
			if w.tplDepth++; w.tplDepth > maxTplDepth {
				w.stop(limitError(fmt.Sprintf("tpl calls itself more than %d deep; does a value refer to itself?", maxTplDepth)))
			}
			return w.tick() + instrument(text)
		},
		"kxLeave": func(result string) string { w.tplDepth--; return result },
		"until": func(count int) []int {
			w.allow("until", float64(count), maxSequence)
			return sprigFunctions()["until"].(func(int) []int)(count)
		},
		"untilStep": func(start, stop, step int) []int {
			w.allow("untilStep", (float64(stop)-float64(start))/max(1, math.Abs(float64(step))), maxSequence)
			return sprigFunctions()["untilStep"].(func(int, int, int) []int)(start, stop, step)
		},
		"seq": func(bounds ...int) string {
			if n := len(bounds); n == 1 {
				w.allow("seq", float64(bounds[0]), maxSequence)
			} else if n > 1 {
				step := 1.0
				if n == 3 {
					step = max(1, math.Abs(float64(bounds[1])))
				}
				w.allow("seq", (float64(bounds[n-1])-float64(bounds[0]))/step, maxSequence)
			}
			return sprigFunctions()["seq"].(func(...int) string)(bounds...)
		},
	}
	for _, name := range []string{"repeat", "indent", "nindent"} {
		functions[name] = func(count int, text string) string {
			each := len(text)
			if name != "repeat" {
				each = strings.Count(text, "\n") + 1
			}
			w.allow(name, float64(count)*float64(each), maxOutput)
			return sprigFunctions()[name].(func(int, string) string)(count, text)
		}
	}
	return functions
}

func isLimit(err error) bool {
	_, ok := errors.AsType[limitError](err)
	return ok
}

// instrument returns a template that does the same, but calls the watchdog in each loop, in each named template and
// around each tpl. Its line numbers differ. A template that does not parse is left for Helm to report.
func instrument(text string) string {
	if !strings.Contains(text, "{{") || !slices.ContainsFunc([]string{"range", "define", "block", "tpl"}, func(word string) bool { return strings.Contains(text, word) }) {
		return text
	}
	const main = "\x00main"
	tree, trees := parse.New(main), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return text
	}
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		root := trees[name].Root
		// An empty definition must stay empty, or it would replace an earlier one of its name.
		if instrumentNode(root); name != main && !parse.IsEmptyTree(root) {
			addTick(root)
		}
		if name == main {
			out.WriteString(root.String())
		} else {
			out.WriteString("{{define " + strconv.Quote(name) + "}}" + root.String() + "{{end}}")
		}
	}
	return out.String()
}

func addTick(list *parse.ListNode) {
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText, Text: []byte("{{kxTick}}")}))
}

func call(function string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(function)}, args...)}
}

func instrumentNode(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			for _, child := range node.Nodes {
				instrumentNode(child)
			}
		}
	case *parse.TextNode:
		// With the white space trimmed, a last brace would run into those of the next action.
		if text, cut := strings.CutSuffix(string(node.Text), "{"); cut {
			node.Text = []byte(text + `{{"{"}}`)
		}
	case *parse.ActionNode:
		instrumentNode(node.Pipe)
	case *parse.TemplateNode:
		instrumentNode(node.Pipe)
	case *parse.ChainNode:
		instrumentNode(node.Node)
	case *parse.IfNode:
		instrumentBranch(&node.BranchNode)
	case *parse.WithNode:
		instrumentBranch(&node.BranchNode)
	case *parse.RangeNode:
		instrumentBranch(&node.BranchNode)
		addTick(node.List)
	case *parse.PipeNode:
		if node != nil {
			instrumentPipe(node)
		}
	}
}

func instrumentBranch(branch *parse.BranchNode) {
	instrumentNode(branch.Pipe)
	instrumentNode(branch.List)
	instrumentNode(branch.ElseList)
}

// instrumentPipe turns "tpl TEXT DATA" into "tpl (kxEnter TEXT) DATA | kxLeave".
func instrumentPipe(pipe *parse.PipeNode) {
	var commands []*parse.CommandNode
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			instrumentNode(arg)
		}
		commands = append(commands, command)
		if function, ok := command.Args[0].(*parse.IdentifierNode); ok && function.Ident == "tpl" && len(command.Args) > 1 {
			command.Args[1] = &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{call("kxEnter", command.Args[1])}}
			commands = append(commands, call("kxLeave"))
		}
	}
	pipe.Cmds = commands
}
