package git

import "context"

// Clone fills an empty directory with one revision of a remote repository, and returns its commit. The user's credentials
// apply. An error may repeat the address.
func Clone(ctx context.Context, address, ref, dir string, submodules bool) (commit string, _ error) {
	commands := [][]string{
		{"init", "--quiet"},
		{"remote", "add", "--", "origin", address}, // submodules may have addresses that are relative to it
		{"fetch", "--quiet", "--depth=1", "--", "origin", ref},
		{"checkout", "--quiet", "FETCH_HEAD"},
	}
	if submodules {
		commands = append(commands, []string{"submodule", "--quiet", "update", "--init", "--recursive"})
	}
	for _, args := range commands {
		// Line ends must not depend on the machine, since kx.lock holds a hash of the files.
		if _, err := (command{dir: dir, settings: []string{"core.autocrlf=false", "core.eol=lf"}}).run(ctx, args...); err != nil {
			return "", err
		}
	}
	return resolve(ctx, dir, "HEAD")
}
