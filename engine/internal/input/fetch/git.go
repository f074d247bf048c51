package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/git"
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

// IsOnThisMachine reports whether the repository is a local one.
func (r Repository) IsOnThisMachine() bool {
	return strings.HasPrefix(strings.ToLower(r.Address), "file://")
}

// Git returns a repository's files as an archive for Unpack. It runs the user's git, so their credentials apply.
func (f *Fetcher) Git(ctx context.Context, repository Repository) (Content, error) {
	if f.serversOnly && repository.IsOnThisMachine() {
		return Content{}, &Error{repository.Address, errors.New("this input may read no other repository of the machine")}
	}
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
	commit, err := git.Clone(ctx, r.Address, ref, dir, !r.NoSubmodules)
	switch {
	case err != nil && ctx.Err() != nil:
		return Content{}, err
	case err != nil:
		return Content{}, errors.New(r.withoutCredentials(err.Error()))
	}
	data, err := pack(dir)
	return Content{data, commit}, err
}

// CheckOut writes a repository's files into a new temporary folder, which the caller removes. It returns its real path.
func (f *Fetcher) CheckOut(ctx context.Context, repository Repository) (root string, _ error) {
	content, err := f.Git(ctx, repository)
	if err != nil {
		return "", err
	}
	if root, err = os.MkdirTemp("", "kx-base-"); err != nil {
		return "", err
	}
	if err := Unpack(content.Data, root); err != nil {
		_ = os.RemoveAll(root) // it is only a temporary copy
		return "", fmt.Errorf("cannot unpack %s: %w", project.WithoutCredentials(repository.Address), err)
	}
	return filepath.EvalSymlinks(root)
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
