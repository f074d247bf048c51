package readiness

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/readiness/rule"
	"github.com/kx-engine/kx/internal/object"
)

// ruleOutcome is what a rule's expressions say about an object.
type ruleOutcome struct {
	// decided is false if no expression holds, and the rule has none for ready.
	decided bool
	state   State
	// expression is the one that holds, or else the one for ready.
	expression string
	holds      bool
	// missing is the field for want of which the expression for ready does not hold, if any.
	missing string
}

// evaluate takes an expression that reads an absent field as false: a status fills up bit by bit.
func evaluate(expressions rule.Expressions, obj map[string]any) (ruleOutcome, error) {
	var outcome ruleOutcome
	for _, test := range []struct {
		expression string
		state      State
	}{{expressions.Progressing, Pending}, {expressions.Failed, Failed}, {expressions.Ready, Ready}} {
		if test.expression == "" {
			continue
		}
		holds, err := rule.Holds(test.expression, obj)
		missing, isMissing := errors.AsType[rule.MissingFieldError](err)
		switch {
		case err != nil && !isMissing:
			return outcome, fmt.Errorf("%s: %w", oneLine(test.expression), err)
		case holds:
			return ruleOutcome{decided: true, state: test.state, expression: test.expression, holds: true}, nil
		case test.state == Ready:
			outcome = ruleOutcome{decided: true, state: Pending, expression: test.expression, missing: missing.Field}
		}
	}
	return outcome, nil
}

func oneLine(expression string) string { return strings.Join(strings.Fields(expression), " ") }

// verdict adds what kx has read without the rule, which often has the controller's own explanation.
func (o ruleOutcome) verdict(whoseRule string, withoutRule Verdict) Verdict {
	verdict := Verdict{o.state, o.describe(whoseRule)}
	if o.state != Ready && (withoutRule.State == Pending || withoutRule.State == Failed) {
		verdict.Message += "; " + withoutRule.Message
	}
	return verdict
}

func (o ruleOutcome) describe(whoseRule string) string {
	switch expression := oneLine(o.expression); {
	case o.state == Ready:
		return whoseRule + " is met"
	case o.state == Failed:
		return fmt.Sprintf("it has failed by %s: %s", whoseRule, expression)
	case o.holds:
		return fmt.Sprintf("it is progressing by %s: %s", whoseRule, expression)
	case o.missing != "":
		return fmt.Sprintf("%s is not met: %s (there is no field %s)", whoseRule, expression, o.missing)
	default:
		return fmt.Sprintf("%s is not met: %s", whoseRule, expression)
	}
}

// byUsersRule replaces kx's own verdict, unless the rule leaves the case open.
func byUsersRule(live object.JSON, expressions rule.Expressions, own Verdict) Verdict {
	if statusIsOutdated(live) {
		return Verdict{Pending, notObserved}
	}
	outcome, err := evaluate(expressions, live.Map())
	switch {
	case err != nil:
		// The next status may suit the expression, so this is no failure of the object.
		return Verdict{Pending, "its health rule cannot be evaluated: " + err.Error()}
	case !outcome.decided:
		return own
	}
	return outcome.verdict("its health rule", own)
}
