package fetch

import (
	"fmt"

	"github.com/kx-engine/kx/engine/internal/input/project"
)

// Obeying returns the fetcher for what belongs to an included project. lockFile is that project's own, or "" for none.
func (f *Fetcher) Obeying(lockFile string) *Fetcher {
	if lockFile == "" {
		return f
	}
	obeying := *f
	obeying.includedLock = lockFile
	return &obeying
}

// ForStep returns the fetcher for a step's module.
func (f *Fetcher) ForStep(s project.Step) *Fetcher {
	return f.Obeying(s.LockFile).SignedBy(s.Signer, false)
}

// ForSource returns the fetcher for a source and all that it leads to.
func (f *Fetcher) ForSource(s project.Source) *Fetcher {
	if s.Boundary != nil {
		f = f.FromServersOnly()
	}
	if s.Helm == nil {
		return f.Obeying(s.LockFile)
	}
	return f.Obeying(s.LockFile).SignedBy(s.Helm.Signer, s.Helm.PlainHTTP)
}

// FromServersOnly returns a fetcher that refuses the git repositories of this machine.
func (f *Fetcher) FromServersOnly() *Fetcher {
	confined := *f
	confined.serversOnly = true
	return &confined
}

// locking reports whether the fetcher works out a new lock.
func (f *Fetcher) locking() bool { return f.OnFetch != nil }

// withDecidingLock returns the fetcher with the lock that says what a key must give. For an included project that is
// its own, unless the including one agrees with it, or is alone in having the key.
func (f *Fetcher) withDecidingLock(key Key) (*Fetcher, error) {
	if f.includedLock == "" {
		return f, nil
	}
	included, err := ReadLock(f.includedLock)
	own, isLocked := f.Lock.Find(key)
	pinned, isPinned := included.Find(key)
	switch {
	case err != nil || included == nil:
		return f, err
	case isLocked && (!isPinned || own.SHA256 == pinned.SHA256):
		return f, nil
	case isLocked && !f.locking():
		return nil, fmt.Errorf("%s and the included %s pin different contents for it; run kx lock, which takes the included one", f.Lock.Path, included.Path)
	case isPinned && f.locking(): // another lock's word on a signature is not copied unchecked
		pinned.Signer, pinned.Digest = "", ""
		included.Entries[key] = pinned
	}
	deciding := *f
	deciding.Lock = included
	return &deciding, nil
}
