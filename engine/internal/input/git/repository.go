package git

import (
	"context"
	"strings"
)

// Remotes returns the addresses of a working tree's remotes, as they are configured.
func Remotes(ctx context.Context, dir string) (addresses []string) {
	output, _ := run(ctx, dir, nil, "config", "--get-regexp", `^remote\..*\.url$`) // git fails if there is none
	for line := range strings.Lines(output) {
		_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		addresses = append(addresses, address)
	}
	return addresses
}

// FilesAt is Files for a revision.
func FilesAt(ctx context.Context, root, revision string) ([]string, error) {
	commit, err := resolve(ctx, root, revision)
	if err != nil {
		return nil, err
	}
	return list(ctx, root, nil, "ls-tree", "-r", "-z", "--name-only", commit)
}
