package units

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
)

// evidence tells which of the repositories that a cluster's objects name is the one that is being read. Its remotes alone
// cannot: a fork, a mirror and an unpacked archive have other addresses or none.
type evidence struct {
	// balance has, for each origin, the paths asked of it that exist here, less those that do not.
	balance map[originKey]int
	// remotes are the repository's own addresses, and named says that the cluster names one of them.
	remotes []string
	named   bool
}

type originKey struct{ address, ref string }

func keyOf(origin gitops.Origin) originKey {
	return originKey{canonicalAddress(origin.Address), origin.Ref}
}

var addressNoise = regexp.MustCompile(`^[a-z+]+://|^[^/@]*@|\.git/*$|/+$`)

// canonicalAddress spells the SSH and HTTPS addresses of a repository alike.
func canonicalAddress(address string) string {
	address = addressNoise.ReplaceAllString(addressNoise.ReplaceAllString(strings.ToLower(address), ""), "")
	host, rest, _ := strings.Cut(address, "/")
	host, afterColon, _ := strings.Cut(host, ":")
	if strings.Trim(afterColon, "0123456789") == "" { // a port
		afterColon = ""
	}
	return path.Join(host, afterColon, rest)
}

func (s *survey) weigh(claims []gitops.Claim) evidence {
	e := evidence{balance: map[originKey]int{}}
	for _, remote := range s.remotes() {
		e.remotes = append(e.remotes, canonicalAddress(remote))
	}
	found := map[originKey]bool{}
	for _, claim := range claims {
		key := keyOf(claim.Origin)
		e.named = e.named || slices.Contains(e.remotes, key.address)
		switch {
		case path.Clean("/"+claim.Path) == "/" || gitops.HasPlaceholder(claim.Path): // every repository has a top
		case len(s.matches(claim.Path)) > 0:
			e.balance[key]++
			found[key] = true
		default:
			e.balance[key]--
		}
	}
	for key := range found {
		e.balance[key]++ // so that half is enough
	}
	return e
}

// isOwn reports whether an origin gives the files of the working tree, once those are merged.
func (e evidence) isOwn(origin gitops.Origin) bool {
	key := keyOf(origin)
	sameName := func(remote string) bool { return path.Base(remote) == path.Base(key.address) }
	switch {
	case origin.Bootstrap:
		return true
	case origin.Pinned:
		return false
	case slices.Contains(e.remotes, key.address) && slices.Contains([]string{"", "main", "master"}, key.ref):
		return true
	}
	return e.balance[key] > 0 && (!e.named || origin.Unfetchable != nil || slices.ContainsFunc(e.remotes, sameName))
}

// matches returns the files and folders of the repository at a path from its top, which may be a glob.
func (s *survey) matches(pattern string) (paths []string) {
	if path, err := s.top.Resolve(s.top.Root, pattern); err == nil {
		return []string{path}
	} else if errors.Is(err, gitops.ErrOutside) || !strings.ContainsAny(pattern, "*?[") {
		return nil
	}
	// A "**" may cross folders, so the part before it must do.
	pattern, _, _ = strings.Cut(pattern, "**")
	names, _ := fs.Glob(os.DirFS(s.top.Root), strings.TrimPrefix(path.Clean("/"+pattern), "/")) // the reader reports a bad pattern
	for _, name := range names {
		if path, err := s.top.Resolve(s.top.Root, name); err == nil && path != filepath.Clean(s.top.Root) {
			paths = append(paths, path)
		}
	}
	return paths
}

type download struct {
	checkout gitops.Checkout
	err      error
}

// gitAddress matches the addresses of servers. git takes others too, which read this machine's files or run programs.
var gitAddress = regexp.MustCompile(`^((https?|ssh|git)://|\w[\w.-]*@\w[\w.-]*:)`)

func (s *survey) download(ctx context.Context, origin gitops.Origin) (gitops.Checkout, error) {
	name := project.WithoutCredentials(origin.Address)
	switch {
	case origin.Unfetchable != nil:
		return gitops.Checkout{}, origin.Unfetchable
	case gitops.HasPlaceholder(origin.Address + origin.Ref):
		return gitops.Checkout{}, gitops.Unknown("only the cluster knows which repository it uses")
	case !gitAddress.MatchString(origin.Address):
		return gitops.Checkout{}, gitops.Unknownf("kx fetches no repository from %q", name)
	}
	wanted := fetch.Repository{Address: origin.Address, Ref: origin.Ref, NoSubmodules: true}
	d := s.downloads.Get(wanted, func() download {
		root, err := s.fetcher.CheckOut(ctx, wanted)
		if err != nil {
			return download{err: err}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.temporary = append(s.temporary, root)
		return download{gitops.Checkout{Root: root, Downloaded: true, Name: name}, MarkAsRepository(root)}
	})
	return d.checkout, d.err
}

// MarkAsRepository lets the charts in a copy of a repository use each other's folders, as they may in a working tree.
func MarkAsRepository(top string) error { return os.MkdirAll(filepath.Join(top, ".git"), 0o700) }
