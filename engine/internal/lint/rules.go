package lint

// The rules that this package applies. Their ids are part of kx's contract.
const (
	ruleUnknownField   = "unknown-field"
	ruleType           = "wrong-type"
	ruleRequired       = "required-field"
	ruleEnum           = "invalid-enum"
	ruleQuantity       = "invalid-quantity"
	ruleName           = "invalid-name"
	ruleLabel          = "invalid-label"
	ruleKey            = "invalid-key"
	ruleValue          = "invalid-value"
	ruleRange          = "out-of-range"
	ruleConflict       = "conflicting-fields"
	ruleDuplicate      = "duplicate-item"
	ruleReference      = "broken-reference"
	ruleSelector       = "selector-mismatch"
	ruleSize           = "data-too-large"
	ruleObjectSize     = "object-too-large"
	ruleAnnotationSize = "annotations-too-large"

	ruleUnknownKind = "unknown-kind"
	ruleRemoved     = "removed-api"
	ruleDeprecated  = "deprecated-api"
	rulePrerelease  = "prerelease-api"

	ruleCRD        = "invalid-crd"
	ruleCEL        = "cel-rule"
	ruleNotServed  = "version-not-served"
	ruleNotChecked = "not-checked"

	ruleSelectsNothing = "service-selects-nothing"
	ruleNotInInput     = "reference-not-in-input"
	ruleUnknownRule    = "unknown-rule"
)
