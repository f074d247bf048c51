package annotation

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/client-go/util/jsonpath"
)

// celCostLimit is the API server's own budget for one expression.
const celCostLimit = 1_000_000

// Condition is one line of kx/wait-for.
type Condition struct {
	Text string
	// Test reports whether the live object meets the condition, and else the value that it has.
	Test func(live map[string]any) (met bool, seen string)
}

func parseWaitFor(value string) (conditions []Condition, none bool, err error) {
	if strings.TrimSpace(value) == "none" {
		return nil, true, nil
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		condition := Condition{Text: line}
		switch form, argument, _ := strings.Cut(line, "="); {
		case form == "condition" && argument != "":
			condition.Test = conditionTest(argument)
		case form == "jsonpath":
			condition.Test, err = jsonPathTest(argument)
		case form == "cel":
			condition.Test, err = celTest(argument)
		default:
			err = errors.New("write condition=TYPE, jsonpath={...}[=VALUE] or cel=EXPR, one a line, or none alone")
		}
		if err != nil {
			return nil, false, fmt.Errorf("%q: %w", line, err)
		}
		conditions = append(conditions, condition)
	}
	if len(conditions) == 0 {
		return nil, false, errors.New("it is empty; write none to skip the wait")
	}
	return conditions, false, nil
}

// StatusCondition returns the entry of status.conditions with that type, or nil.
func StatusCondition(live map[string]any, conditionType string) map[string]any {
	status, _ := live["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	for _, entry := range conditions {
		condition, _ := entry.(map[string]any)
		if name, _ := condition["type"].(string); strings.EqualFold(name, conditionType) {
			return condition
		}
	}
	return nil
}

// Outdated reports whether a status or a condition says that it describes an earlier spec than the object's.
func Outdated(live, statusOrCondition map[string]any) bool {
	metadata, _ := live["metadata"].(map[string]any)
	generation, _ := metadata["generation"].(int64)
	// Some controllers write the number as a string. Others write a hash there, which says nothing.
	observed, err := strconv.ParseFloat(fmt.Sprint(statusOrCondition["observedGeneration"]), 64)
	return err == nil && observed < float64(generation)
}

func conditionTest(argument string) func(map[string]any) (bool, string) {
	conditionType, want, explicit := strings.Cut(argument, "=")
	if !explicit {
		want = "True"
	}
	return func(live map[string]any) (bool, string) {
		condition := StatusCondition(live, conditionType)
		switch {
		case condition == nil:
			return false, "no such condition yet"
		case Outdated(live, condition):
			return false, "a condition that describes an earlier generation"
		}
		seen := fmt.Sprint(condition["status"])
		met := strings.EqualFold(seen, want)
		for _, key := range []string{"reason", "message"} {
			if detail, _ := condition[key].(string); detail != "" {
				seen += ": " + detail
			}
		}
		return met, seen
	}
}

func jsonPathTest(argument string) (func(map[string]any) (bool, string), error) {
	// kubectl's examples quote the expression for the shell.
	argument = strings.TrimPrefix(argument, "'")
	end := strings.LastIndex(argument, "}=")
	if quoted := strings.LastIndex(argument, "}'"); quoted > end {
		argument, end = argument[:quoted+1]+argument[quoted+2:], quoted
	}
	expression, want, compare := argument, "", false
	if end >= 0 && end+1 < len(argument) {
		expression, want, compare = argument[:end+1], argument[end+2:], true
	}
	find, err := JSONPath(expression)
	if err != nil {
		return nil, err
	}
	return func(live map[string]any) (bool, string) {
		values := find(live)
		if len(values) == 0 {
			return false, "no value yet"
		}
		for _, value := range values {
			if seen := fmt.Sprint(value); compare && seen != want {
				return false, seen
			}
		}
		return true, ""
	}, nil
}

// JSONPath compiles an expression in kubectl's dialect. The function that it returns gives the values that are set.
func JSONPath(expression string) (func(map[string]any) []any, error) {
	if !strings.HasPrefix(expression, "{") || !strings.HasSuffix(expression, "}") {
		return nil, errors.New("a JSONPath stands in braces, as in {.status.phase}")
	}
	if _, err := jsonpath.Parse("", expression); err != nil {
		return nil, fmt.Errorf("bad JSONPath: %w", err)
	}
	return func(obj map[string]any) []any {
		// A JSONPath keeps state while it runs, so each use gets its own.
		path := jsonpath.New("").AllowMissingKeys(true)
		if path.Parse(expression) != nil {
			return nil
		}
		// An index past the end of a list is an error there, and a value that is not set yet here.
		groups, err := path.FindResults(obj)
		if err != nil {
			return nil
		}
		var values []any
		for _, group := range groups {
			for _, result := range group {
				if result.IsValid() && result.Interface() != nil && result.Interface() != "" {
					values = append(values, result.Interface())
				}
			}
		}
		return values
	}, nil
}

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("self", cel.DynType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		ext.Strings())
})

func celTest(expression string) (func(map[string]any) (bool, string), error) {
	environment, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	ast, issues := environment.Compile(expression)
	if issues.Err() != nil {
		return nil, fmt.Errorf("bad CEL: %s", issues.Errors()[0].Message)
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives %s, not a boolean", result)
	}
	program, err := environment.Program(ast, cel.CostLimit(celCostLimit))
	if err != nil {
		return nil, err
	}
	return func(live map[string]any) (bool, string) {
		result, _, err := program.Eval(map[string]any{"self": live})
		if err != nil {
			return false, err.Error()
		}
		return result.Value() == true, fmt.Sprint(result.Value())
	}, nil
}
