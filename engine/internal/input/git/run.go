package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

var errNotInstalled = errors.New("it needs git, which is not on PATH")

// hookVariable matches the variables that git sets for its hooks. They would send a command to the hook's repository.
var hookVariable = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|PREFIX)=`)

// command says where and how git runs.
type command struct {
	dir string
	// env has variables, and settings has git's own configuration, both as NAME=value.
	env, settings []string
}

// run is the only place that starts git. It returns what git printed.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	options := []string{"-C", c.dir}
	for _, setting := range append([]string{"core.fsmonitor=false", "core.hooksPath=" + os.DevNull, "core.splitIndex=false"}, c.settings...) {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), hookVariable.MatchString), []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0"}, c.env)
	output, err := cmd.Output()
	switch {
	case err == nil:
		return string(output), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", errNotInstalled
	}
	return "", fmt.Errorf("git %s failed: %s", args[0], cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "), err.Error()))
}

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return command{dir: dir, env: env}.run(ctx, args...)
}
