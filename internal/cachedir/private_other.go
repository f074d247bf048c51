//go:build !unix

package cachedir

import "io/fs"

// private trusts the access list that the folder inherits from the user's profile.
func private(fs.FileInfo) bool { return true }
