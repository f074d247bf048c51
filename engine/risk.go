package engine

import "github.com/kx-engine/kx/engine/internal/change/plan"

// RiskCategory says what sort of thing a Risk is.
type RiskCategory string

// The categories, in the order in which a plan lists them.
const (
	// RiskOlderCommit is a plan from an ancestor of the git commit that is installed.
	RiskOlderCommit RiskCategory = "older-commit"
	RiskDelete      RiskCategory = "delete"
	RiskReplace     RiskCategory = "replace"
	// RiskPermission is something that a role or a binding allows, and did not before.
	RiskPermission RiskCategory = "permission"
	// RiskPrivilege is new access to the host, such as a privileged container or a host path.
	RiskPrivilege RiskCategory = "privilege"
	RiskWebhook   RiskCategory = "webhook"
	// RiskSecret is a read of a Secret in another namespace.
	RiskSecret RiskCategory = "secret"
	// RiskCRD is a change in the versions that a CRD serves or stores.
	RiskCRD     RiskCategory = "crd"
	RiskImage   RiskCategory = "image"
	RiskRestart RiskCategory = "restart"
)

// Risk is one thing in a plan that a reviewer must not miss.
type Risk struct {
	Category RiskCategory `json:"category"`
	Object   Ref          `json:"object"`
	// Message goes on from the object's name, as in "gains get on secrets". Secret values in it are masked.
	Message string `json:"message"`
}

func publishRisks(risks []plan.Risk) (public []Risk) {
	for _, risk := range risks {
		public = append(public, Risk{Category: RiskCategory(risk.Category), Object: Ref(risk.Object), Message: risk.Message})
	}
	return public
}
