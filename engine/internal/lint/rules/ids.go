package rules

// The rules that this package applies. Their ids are part of kx's contract.
const (
	ruleUnknownField = "unknown-field"
	ruleType         = "wrong-type"
	ruleRequired     = "required-field"
	ruleEnum         = "invalid-enum"
	ruleQuantity     = "invalid-quantity"
	ruleName         = "invalid-name"
	ruleLabel        = "invalid-label"
	ruleKey          = "invalid-key"
	ruleValue        = "invalid-value"
	ruleRange        = "out-of-range"
	ruleConflict     = "conflicting-fields"
	ruleDuplicate    = "duplicate-item"
	ruleReference    = "broken-reference"
	ruleSelector     = "selector-mismatch"
	ruleSize         = "data-too-large"
	ruleExpression   = "invalid-expression"
	ruleGate         = "feature-gate"
	ruleObjectSize   = "object-too-large"

	ruleRemoved    = "removed-api"
	ruleDeprecated = "deprecated-api"
	rulePrerelease = "prerelease-api"

	ruleCRD       = "invalid-crd"
	ruleCEL       = "cel-rule"
	ruleNotServed = "version-not-served"

	ruleNotInInput = "reference-not-in-input"
)

// The rules whose findings are weighed against the rest of the input.
const (
	UnknownKind         = "unknown-kind"
	NotChecked          = "not-checked"
	AnnotationsTooLarge = "annotations-too-large"
)
