package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// State says where a working tree stands.
type State struct {
	// Dir is the folder that was asked about.
	Dir    string
	Commit string
	// Edited says that the files are not those of the commit: a tracked file has changed anywhere in the working tree, or
	// Dir holds a new file that git does not ignore.
	Edited bool
}

// StateOf describes the working tree of the first path that lies in one with a commit. A path is a file or a folder.
func StateOf(ctx context.Context, paths ...string) (_ State, found bool) {
	for _, dir := range paths {
		info, err := os.Stat(dir)
		if err != nil {
			continue
		}
		if !info.IsDir() {
			dir = filepath.Dir(dir)
		}
		commit, err := run(ctx, dir, nil, "rev-parse", "--verify", "--quiet", "HEAD")
		if err != nil {
			continue
		}
		changed, changedErr := run(ctx, dir, nil, "status", "--porcelain", "--untracked-files=no")
		added, addedErr := run(ctx, dir, nil, "ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory", "--", ".")
		// If git cannot tell, the commit must not vouch for the files.
		edited := changed+added != "" || changedErr != nil || addedErr != nil
		return State{Dir: dir, Commit: strings.TrimSpace(commit), Edited: edited}, true
	}
	return State{}, false
}

// IsAncestor reports whether the commit older comes before newer in the history of the repository that holds dir. No commit
// is its own ancestor. It fails if the repository lacks either, as a shallow clone may.
func IsAncestor(ctx context.Context, dir, older, newer string) (bool, error) {
	olderHash, err := resolve(ctx, dir, older)
	if err != nil {
		return false, err
	}
	newerHash, err := resolve(ctx, dir, newer)
	if err != nil || olderHash == newerHash {
		return false, err
	}
	onlyInOlder, err := run(ctx, dir, nil, "rev-list", "--max-count=1", olderHash, "^"+newerHash, "--")
	return err == nil && onlyInOlder == "", err
}

// resolve returns the hash of the commit that a revision names.
func resolve(ctx context.Context, dir, revision string) (string, error) {
	commit, err := run(ctx, dir, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("git has no revision %q; check the name, and in a shallow clone fetch it first", revision)
	}
	return strings.TrimSpace(commit), nil
}
