package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Repository names one state of a git repository.
type Repository struct {
	// Address is what git clones. It may hold credentials.
	Address string
	// Ref is a branch, a tag or a commit, or "" for the default branch.
	Ref          string
	NoSubmodules bool
}

// Git returns a repository's files as an archive for Unpack. It runs the user's git, so their credentials apply.
func (f *Fetcher) Git(ctx context.Context, repository Repository) (Content, error) {
	r := request{kind: KindGit, address: repository.Address, ref: repository.Ref}
	if repository.NoSubmodules {
		r.address += "?submodules=false"
	}
	r.download = func(ctx context.Context, commit string) (Content, error) {
		if commit != "" {
			if content, err := repository.checkOut(ctx, commit); err == nil || ctx.Err() != nil {
				return content, err
			}
		}
		// Some servers give no commit by its hash. What the reference gives is still compared with the lock.
		return repository.checkOut(ctx, cmp.Or(repository.Ref, "HEAD"))
	}
	return f.get(ctx, r)
}

func (r Repository) checkOut(ctx context.Context, ref string) (Content, error) {
	dir, err := os.MkdirTemp("", "kx-git-")
	if err != nil {
		return Content{}, err
	}
	defer os.RemoveAll(dir)
	commands := [][]string{
		{"init", "--quiet"},
		{"remote", "add", "--", "origin", r.Address}, // submodules may have addresses that are relative to it
		{"fetch", "--quiet", "--depth=1", "--", "origin", ref},
		{"checkout", "--quiet", "FETCH_HEAD"},
	}
	if !r.NoSubmodules {
		commands = append(commands, []string{"submodule", "--quiet", "update", "--init", "--recursive"})
	}
	var commit string
	for _, args := range append(commands, []string{"rev-parse", "HEAD"}) {
		if commit, err = r.git(ctx, dir, args); err != nil {
			return Content{}, err
		}
	}
	data, err := pack(dir)
	return Content{data, commit}, err
}

// ownRepository matches the variables that git sets for its hooks. They would send these commands to the user's repository.
var ownRepository = regexp.MustCompile(`^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)=`)

func (r Repository) git(ctx context.Context, dir string, args []string) (string, error) {
	// Line ends must not depend on the machine, since the lock holds a hash of the files.
	command := exec.CommandContext(ctx, "git", append([]string{"-c", "core.autocrlf=false", "-c", "core.eol=lf"}, args...)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr, command.WaitDelay = dir, &stderr, time.Second
	command.Env = slices.DeleteFunc(command.Environ(), ownRepository.MatchString)
	output, err := command.Output()
	switch {
	case err == nil:
		return strings.TrimSpace(string(output)), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("it needs git, which is not on PATH")
	}
	return "", fmt.Errorf("git %s failed: %s", args[0], cmp.Or(r.withoutCredentials(stderr.String()), err.Error()))
}

// withoutCredentials cleans what git said, which may repeat the address whole or in parts.
func (r Repository) withoutCredentials(said string) string {
	words := strings.Fields(said)
	for i, word := range words {
		words[i] = project.WithoutCredentials(word)
	}
	said = strings.Join(words, " ")
	if address, err := url.Parse(r.Address); err == nil && address.User != nil && project.IsURL(r.Address) {
		password, _ := address.User.Password()
		if token := cmp.Or(password, address.User.Username()); token != "" {
			said = strings.ReplaceAll(said, token, "***")
		}
	}
	return said
}
