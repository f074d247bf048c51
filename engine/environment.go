package engine

// Environment is one of the places that a project is installed in.
type Environment struct {
	Name string
	// Context names a context of the kubeconfig. It is empty if the project gives none.
	Context string
	// Input is the input with this environment picked.
	Input Input
}

// Environments returns the project's environments that match the patterns, in the order of the patterns and then of the
// file. A pattern is a name or a glob, or several with commas between them, and each must match. With no pattern it
// returns them all, which may be none.
//
// The inputs that one call returns fetch and decrypt each thing once between them, and so see the same content.
func Environments(in Input, patterns ...string) ([]Environment, error) {
	picked, err := in.internal().Environments(patterns...)
	var environments []Environment
	for _, e := range picked {
		in.Environment, in.shared = e.Name, e.Input.Shared
		environments = append(environments, Environment{Name: e.Name, Context: e.Context, Input: in})
	}
	return environments, publicError(err, nil)
}
