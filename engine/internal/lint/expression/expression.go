// Package expression compiles the CEL of webhooks and admission policies, with the API server's own compiler.
package expression

import (
	"sync"

	"github.com/kx-engine/kx/internal/parallel"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/version"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Role is what an expression is for. It decides the type of the result, and which variables there are.
type Role int

// The roles.
const (
	Condition Role = iota
	Variable
	Message
	AuditValue
	ApplyConfiguration
	JSONPatch
)

// Source is an expression's text, in the form that the server's compiler takes.
type Source struct {
	Role Role
	Text string
	// Name is that of a Variable.
	Name string
}

// GetExpression returns the text.
func (s Source) GetExpression() string { return s.Text }

// GetName returns a variable's name.
func (s Source) GetName() string { return s.Name }

// ReturnTypes lists the types that the result may have.
func (s Source) ReturnTypes() []*cel.Type {
	switch s.Role {
	case Condition:
		return []*cel.Type{cel.BoolType}
	case Message:
		return []*cel.Type{cel.StringType}
	case AuditValue:
		return []*cel.Type{cel.StringType, cel.NullType}
	case ApplyConfiguration:
		return []*cel.Type{cel.ObjectType("Object")}
	case JSONPatch:
		return []*cel.Type{cel.ListType(cel.ObjectType("JSONPatch"))}
	}
	return []*cel.Type{cel.AnyType, cel.DynType}
}

// Environment holds the CEL libraries of one version of Kubernetes. It builds them on first use, which takes a while.
type Environment struct {
	libraries func() *environment.EnvSet
	plain     func() plugincel.Compiler
}

var environments parallel.Memo[int, *Environment]

// EnvironmentOf returns the environment of Kubernetes 1.minor.
func EnvironmentOf(minor int) *Environment {
	return environments.Get(minor, func() *Environment { return newEnvironment(minor) })
}

// newEnvironment has the libraries of the release before, to which a server holds new expressions so that it can be
// rolled back.
func newEnvironment(minor int) *Environment {
	const oldestLibraries = 28 // the compiler cannot stand in for an earlier release
	e := &Environment{}
	e.libraries = sync.OnceValue(func() *environment.EnvSet {
		return environment.MustBaseEnvSet(version.MajorMinor(1, uint(max(minor-1, oldestLibraries))))
	})
	e.plain = sync.OnceValue(func() plugincel.Compiler { return plugincel.NewCompiler(e.libraries()) })
	return e
}

// Check returns what is wrong with an expression that cannot use a policy's variables.
func (e *Environment) Check(source Source, hasParams bool) error {
	return failure(e.plain().CompileCELExpression(source, declarations(source.Role, hasParams), environment.NewExpressions))
}

// Policy compiles the expressions of one policy, each of which may use the variables that were compiled before it.
type Policy struct {
	compiler  *plugincel.CompositedCompiler
	hasParams bool
}

// NewPolicy starts a policy that has no variables yet.
func (e *Environment) NewPolicy(hasParams bool) (*Policy, error) {
	compiler, err := plugincel.NewCompositedCompiler(e.libraries())
	return &Policy{compiler, hasParams}, err
}

// Check returns what is wrong with an expression. A Variable is kept for the expressions that follow.
func (p *Policy) Check(source Source) error {
	if source.Role == Variable {
		return failure(p.compiler.CompileAndStoreVariable(source, declarations(Variable, p.hasParams), environment.NewExpressions))
	}
	return failure(p.compiler.CompileCELExpression(source, declarations(source.Role, p.hasParams), environment.NewExpressions))
}

// Evaluator compiles expressions of one role, to be run together.
func (p *Policy) Evaluator(role Role, texts ...string) plugincel.ConditionEvaluator {
	sources := make([]plugincel.ExpressionAccessor, len(texts))
	for i, text := range texts {
		sources[i] = Source{Role: role, Text: text}
	}
	return p.compiler.CompileCondition(sources, declarations(role, p.hasParams), environment.NewExpressions)
}

func declarations(role Role, hasParams bool) plugincel.OptionalVariableDeclarations {
	return plugincel.OptionalVariableDeclarations{
		HasParams: hasParams, HasAuthorizer: role != Message, HasPatchTypes: role == ApplyConfiguration || role == JSONPatch,
	}
}

func failure(result plugincel.CompilationResult) error {
	if result.Error != nil {
		return result.Error
	}
	return nil
}
