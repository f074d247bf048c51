package git

import (
	"context"
	"os"
	"strings"
)

// Tags lists the tags of a remote repository. The user's credentials apply. An error may repeat the address.
func Tags(ctx context.Context, address string) (tags []string, _ error) {
	output, err := command{dir: os.TempDir()}.run(ctx, "ls-remote", "--tags", "--refs", "--", address)
	for line := range strings.Lines(output) {
		if _, tag, found := strings.Cut(strings.TrimSpace(line), "refs/tags/"); found {
			tags = append(tags, tag)
		}
	}
	return tags, err
}
