// Package rule holds health rules: CEL expressions that say when the objects of one kind are ready or have failed.
package rule

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
)

// costLimit is the API server's own budget for one expression.
const costLimit = 1_000_000

// Expressions are tried in the order of the fields, as Flux does. Each is optional.
type Expressions struct {
	Progressing string `json:"progressing,omitempty"`
	Failed      string `json:"failed,omitempty"`
	Ready       string `json:"ready,omitempty"`
}

// AnyKind is the Kind of a rule for a whole API group.
const AnyKind = "*"

// Rule is a user's rule for one kind, in all its versions. Its JSON is a stored format: see docs/formats.md.
type Rule struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Expressions
}

// SameKind reports whether two rules are for the same objects.
func (r Rule) SameKind(other Rule) bool { return r.Group == other.Group && r.Kind == other.Kind }

// Set is the rules of one installation.
type Set []Rule

// For returns the rule for a kind, or else the one for its whole group.
func (s Set) For(group, kind string) (Expressions, bool) {
	for _, wanted := range []string{kind, AnyKind} {
		for _, rule := range s {
			if rule.Group == group && rule.Kind == wanted {
				return rule.Expressions, true
			}
		}
	}
	return Expressions{}, false
}

// topLevelFields can be named directly, as in Flux. Any other is a field of self, as in kx/wait-for.
var topLevelFields = []string{"apiVersion", "kind", "metadata", "spec", "status", "data"}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.Variable("self", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.DefaultUTCTimeZone(true), ext.Strings(), ext.Sets(), ext.Encoders(),
	}
	for _, field := range topLevelFields {
		options = append(options, cel.Variable(field, cel.DynType))
	}
	return cel.NewEnv(options...)
})

// programs has each expression's compilation, since a wait evaluates the same few again and again.
var programs sync.Map

func program(expression string) (cel.Program, error) {
	compiled, _ := programs.LoadOrStore(expression, sync.OnceValues(func() (cel.Program, error) { return compile(expression) }))
	return compiled.(func() (cel.Program, error))()
}

func compile(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, errors.New("bad CEL: " + strings.TrimSuffix(issues.Errors()[0].Message, " (in container '')"))
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives %s, not a boolean", result)
	}
	return env.Program(ast, cel.CostLimit(costLimit))
}

// Check reports what is wrong with an expression, as far as that shows without an object.
func Check(expression string) error {
	_, err := program(expression)
	return err
}

// MissingFieldError says that an expression reads a field that the object does not have, or not yet.
type MissingFieldError struct{ Field string }

func (e MissingFieldError) Error() string { return "the object has no field " + e.Field }

// Holds evaluates an expression on an object.
func Holds(expression string, obj map[string]any) (bool, error) {
	compiled, err := program(expression)
	if err != nil {
		return false, err
	}
	variables := map[string]any{"self": obj}
	for _, field := range topLevelFields {
		// An absent status is an empty one, so that has(status.phase) works from the start.
		variables[field] = map[string]any{}
		if value := obj[field]; value != nil {
			variables[field] = value
		}
	}
	result, _, err := compiled.Eval(variables)
	if err != nil {
		// The library has no type for these errors.
		for _, prefix := range []string{"no such key: ", "index out of bounds: "} {
			if field, missing := strings.CutPrefix(err.Error(), prefix); missing {
				return false, MissingFieldError{field}
			}
		}
		return false, err
	}
	holds, isBoolean := result.Value().(bool)
	if !isBoolean {
		return false, fmt.Errorf("the expression gives %s, not a boolean", result.Type().TypeName())
	}
	return holds, nil
}
