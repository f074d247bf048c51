package loader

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

// Environment is one of a project's environments, and the input with it picked.
type Environment struct {
	project.Environment
	Input Input
}

// Environments returns those that match the patterns, or all if there is no pattern.
func (in Input) Environments(patterns ...string) ([]Environment, error) {
	if in.Project == "" && len(patterns) > 0 {
		return nil, errNoEnvironments
	} else if in.Project == "" {
		return nil, nil
	}
	declared, err := project.Environments(in.Project)
	if err != nil {
		return nil, err
	}
	picked := declared
	if len(patterns) > 0 {
		if picked, err = pickEnvironments(declared, strings.Split(strings.Join(patterns, ","), ",")); err != nil {
			return nil, fmt.Errorf("%s: %w", project.File(in.Project), err)
		}
	}
	in.Shared = newShared(in.Pipeline.Stdin)
	environments := make([]Environment, len(picked))
	for i, e := range picked {
		in.Environment = e.Name
		environments[i] = Environment{e, in}
	}
	return environments, nil
}

var errNoEnvironments = errors.New("Input.Environment picks an environment of kx.yaml, and none is in use; give one with Input.Project")

func pickEnvironments(declared []project.Environment, patterns []string) (picked []project.Environment, _ error) {
	for _, pattern := range patterns {
		if pattern == "" {
			return nil, errors.New("Input.Environment has an empty name; is a shell variable unset?")
		}
		var names []string
		matched := false
		for _, e := range declared {
			names = append(names, e.Name)
			if glob.Match(pattern, e.Name) {
				matched = true
				if !slices.Contains(picked, e) {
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

// Shared is what the runs of several environments have in common.
type Shared struct {
	fetched   fetch.Memory
	decrypted sops.Memory
	parsed    project.Memory
	// stdin reads standard input once. It is nil if there is none.
	stdin func() ([]byte, error)
}

func newShared(stdin io.Reader) *Shared {
	s := &Shared{}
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
