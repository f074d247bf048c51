package plan

import "github.com/kx-engine/kx/internal/object"

// Risk is one thing in a plan that a reviewer must not miss. Package risk finds them.
type Risk struct {
	Category string     `json:"category"`
	Object   object.Ref `json:"object"`
	// Message goes on from the object's name. Secret values in it are masked.
	Message string `json:"message"`
}
