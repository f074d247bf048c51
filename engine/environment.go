package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/sops"
	"github.com/kx-engine/kx/engine/internal/input/source"
	"github.com/kx-engine/kx/internal/glob"
)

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
	if in.Project == "" && len(patterns) > 0 {
		return nil, errNoEnvironments
	} else if in.Project == "" {
		return nil, nil
	}
	declared, err := project.Environments(in.Project)
	if err != nil {
		return nil, publicError(err, nil)
	}
	picked := declared
	if len(patterns) > 0 {
		if picked, err = pickEnvironments(declared, strings.Split(strings.Join(patterns, ","), ",")); err != nil {
			return nil, fmt.Errorf("%s: %w", project.File(in.Project), err)
		}
	}
	in.shared = newShared(in.Stdin)
	environments := make([]Environment, len(picked))
	for i, e := range picked {
		in.Environment = e.Name
		environments[i] = Environment{Name: e.Name, Context: e.Context, Input: in}
	}
	return environments, nil
}

var errNoEnvironments = errors.New("--env picks an environment of kx.yaml, and none is in use; give one with -c")

func pickEnvironments(declared []project.Environment, patterns []string) (picked []project.Environment, _ error) {
	for _, pattern := range patterns {
		if pattern == "" {
			return nil, errors.New("--env has an empty name; is a shell variable unset?")
		}
		var names []string
		matched := false
		for _, e := range declared {
			if names = append(names, e.Name); glob.Match(pattern, e.Name) {
				if matched = true; !slices.Contains(picked, e) {
					picked = append(picked, e)
				}
			}
		}
		if !matched {
			return nil, fmt.Errorf("there is no environment %q%s", pattern, project.Suggest(pattern, names))
		}
	}
	return picked, nil
}

// shared is what the runs of several environments have in common.
type shared struct {
	fetched   fetch.Memory
	decrypted sops.Memory
	parsed    project.Memory
	// stdin reads standard input once. It is nil if there is none.
	stdin func() ([]byte, error)
}

func newShared(stdin io.Reader) *shared {
	s := &shared{}
	if stdin != nil {
		s.stdin = sync.OnceValues(func() ([]byte, error) { return io.ReadAll(io.LimitReader(stdin, source.MaxSize+1)) })
	}
	return s
}

// replay gives one run its own reading of the shared standard input.
type replay struct {
	read func() ([]byte, error)
	rest io.Reader
}

func (r *replay) Read(p []byte) (int, error) {
	if r.rest == nil {
		data, err := r.read()
		if err != nil {
			return 0, err
		}
		r.rest = bytes.NewReader(data)
	}
	return r.rest.Read(p)
}
