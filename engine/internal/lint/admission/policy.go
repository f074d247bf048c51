package admission

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/lint/expression"
)

// policy is a ValidatingAdmissionPolicy of the input. The server's package that runs these would link all of
// client-go's informers into kx, so this file drives the server's CEL evaluators itself.
type policy struct {
	admissionv1.ValidatingAdmissionPolicySpec
	source *manifest.Object
	// compiled is nil if an expression does not compile, which is reported on the policy.
	compiled func() *program
}

type program struct {
	conditions, validations plugincel.ConditionEvaluator
	// messages holds an evaluator for each validation that has a messageExpression.
	messages []plugincel.ConditionEvaluator
}

// failure is a validation that does not hold, or could not be evaluated.
type failure struct{ message, doubt string }

// readPolicy returns nil for a policy that the server would not take.
func (c *Controller) readPolicy(o *manifest.Object) *policy {
	var decoded admissionv1.ValidatingAdmissionPolicy
	if !decode(o.JSON(), &decoded) || decoded.Spec.MatchConstraints == nil || len(decoded.Spec.MatchConstraints.ResourceRules) == 0 {
		return nil
	}
	p := &policy{ValidatingAdmissionPolicySpec: decoded.Spec, source: o}
	p.compiled = sync.OnceValue(func() *program { return p.compile(c.validator.Expressions()) })
	return p
}

func (p *policy) compile(environment *expression.Environment) *program {
	compiler, err := environment.NewPolicy(p.ParamKind != nil)
	if err != nil {
		return nil
	}
	for _, variable := range p.Variables {
		err = errors.Join(err, compiler.Check(expression.Source{Role: expression.Variable, Name: variable.Name, Text: variable.Expression}))
	}
	var conditions, validations []string
	for _, condition := range p.MatchConditions {
		conditions = append(conditions, condition.Expression)
	}
	compiled := &program{messages: make([]plugincel.ConditionEvaluator, len(p.Validations))}
	for i, validation := range p.Validations {
		validations = append(validations, validation.Expression)
		if validation.MessageExpression != "" {
			compiled.messages[i] = compiler.Evaluator(expression.Message, validation.MessageExpression)
		}
	}
	compiled.conditions = compiler.Evaluator(expression.Condition, conditions...)
	compiled.validations = compiler.Evaluator(expression.Condition, validations...)
	if err != nil || len(compiled.conditions.CompilationErrors())+len(compiled.validations.CompilationErrors()) > 0 {
		return nil
	}
	return compiled
}

// run returns what the policy has against a request. params may be nil.
func (p *policy) run(ctx context.Context, r *request, params *parameter) (failures []failure) {
	compiled := p.compiled()
	if compiled == nil {
		return nil
	}
	// What an expression makes of a Secret's values may be in a form that masking does not know.
	readsSecret := r.obj.IsSecret() || params != nil && params.source.IsSecret()
	broken := func(err error, doubt string) []failure {
		if readsSecret {
			return p.broken("an expression could not be evaluated", doubt)
		}
		return p.broken(err.Error(), cmp.Or(doubt, r.missingVolumeDoubt(err)))
	}
	evaluate := r.evaluator(ctx, params)
	results, err := evaluate(compiled.conditions)
	doubt := ""
	for i, result := range results {
		if result.EvalResult == types.False {
			return nil
		}
		err, doubt = cmp.Or(err, result.Error), cmp.Or(doubt, p.doubt(r, p.MatchConditions[i].Expression))
	}
	if err == nil {
		results, err = evaluate(compiled.validations)
	}
	if err != nil {
		return broken(err, doubt)
	}
	for i, result := range results {
		if result.EvalResult == types.True {
			continue
		}
		validation := p.Validations[i]
		doubt := cmp.Or(doubt, p.doubt(r, validation.Expression))
		if result.Error != nil {
			failures = append(failures, broken(result.Error, doubt)...)
			continue
		}
		message := cmp.Or(validation.Message, "failed expression: "+validation.Expression)
		if !readsSecret {
			message = cmp.Or(computedMessage(evaluate, compiled.messages[i]), message)
		}
		failures = append(failures, failure{oneLine(message), doubt})
	}
	return failures
}

// broken applies the failure policy to an error.
func (p *policy) broken(problem, doubt string) []failure {
	if p.FailurePolicy != nil && *p.FailurePolicy == admissionv1.Ignore {
		return nil
	}
	return []failure{{oneLine(problem), doubt}}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

type evaluator func(plugincel.ConditionEvaluator) ([]plugincel.EvaluationResult, error)

func (r *request) evaluator(ctx context.Context, params *parameter) evaluator {
	attributes := &admission.VersionedAttributes{Attributes: r, VersionedKind: r.GetKind(), VersionedObject: admission.NewLazyObject(r.defaulted())}
	request := plugincel.CreateAdmissionRequest(r, metav1.GroupVersionResource(r.GetResource()), metav1.GroupVersionKind(r.GetKind()))
	var namespace *corev1.Namespace
	if r.namespace != nil {
		namespace = plugincel.CreateNamespaceObject(&r.namespace.Namespace)
	} else if name := r.GetNamespace(); name != "" && !isNamespace(r) {
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: withNameLabel(nil, name)}}
	}
	nobody := authorizer.AuthorizerFunc(func(context.Context, authorizer.Attributes) (authorizer.Decision, string, error) {
		return authorizer.DecisionNoOpinion, "", nil
	})
	bindings := plugincel.OptionalVariableBindings{Authorizer: nobody}
	if params != nil {
		bindings.VersionedParams = params.defaulted()
	}
	return func(expressions plugincel.ConditionEvaluator) ([]plugincel.EvaluationResult, error) {
		results, _, err := expressions.ForInput(ctx, attributes, request, bindings, namespace, celconfig.RuntimeCELCostBudget)
		return results, err
	}
}

// computedMessage is empty where the server would fall back on the fixed message.
func computedMessage(evaluate evaluator, message plugincel.ConditionEvaluator) string {
	if message == nil {
		return ""
	}
	results, err := evaluate(message)
	if err != nil || results[0].Error != nil {
		return ""
	}
	text, _ := results[0].EvalResult.Value().(string)
	text = strings.TrimSpace(text)
	if strings.Contains(text, "\n") || len(text) > celconfig.MaxEvaluatedMessageExpressionSizeBytes {
		return ""
	}
	return text
}
