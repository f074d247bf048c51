package project

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kx-engine/kx/internal/object"
)

// Provenance says where a source or a step comes from, and what holds it.
type Provenance struct {
	// FetchedWith is the address of the fetched project that it belongs to, if any.
	FetchedWith string
	// LockFile is the lock of the included project that it belongs to, if that has one.
	LockFile string
	Boundary *Boundary
}

// Remote is a project at an OCI reference or a git address.
type Remote struct {
	Address string
	Signer  *Signer
	// LockFile is as in Provenance, for the project that includes it.
	LockFile string
}

// Checkout is a fetched project on this machine. Path is its file or folder, which lies in Root.
type Checkout struct{ Root, Path string }

// fetchedProject is what the files of a fetched project have in common.
type fetchedProject struct {
	// address has no credentials. name is its last part, with no version.
	address, name, root string
	// allow is what the user's own include grants.
	allow *Allow
}

func (f *fetchedProject) seesSecrets() bool { return f.allow != nil && f.allow.Secrets }

// setting is what the reader of a file inherits from that of the file which includes it.
type setting struct {
	fetched  *fetchedProject // nil for a file on this machine
	boundary *Boundary
	lockFile string
}

func (s setting) provenance() Provenance {
	p := Provenance{LockFile: s.lockFile, Boundary: s.boundary}
	if s.fetched != nil {
		p.FetchedWith = s.fetched.address
	}
	return p
}

// Companion returns the path of a project file's "lock" file or "vendor" folder. Several projects may share a folder.
func Companion(file, extension string) string {
	stem := strings.TrimSuffix(file, filepath.Ext(file))
	if filepath.Base(stem) != "kx" {
		stem = strings.TrimSuffix(stem, ".kx") + ".kx"
	}
	return stem + "." + extension
}

var (
	includeKeys = []string{"from", "allow", "verify"}
	// shortGitAddress matches the git addresses that have no scheme.
	shortGitAddress = regexp.MustCompile(`^(github\.com/|[a-z][a-z0-9-]*@[^/:]+:)`)
)

// IsRemoteProject reports whether an include names a project that must be fetched.
func IsRemoteProject(from string) bool {
	return strings.Contains(from, "://") || shortGitAddress.MatchString(from)
}

// locateInclude returns the file that an include names, fetched if need be, and the setting in which to read it.
func (n node) locateInclude() (file string, s setting, ok bool) {
	before, from := len(n.errors), n
	if n.value.Type() == object.Mapping {
		n.allow(includeKeys)
		from = n.child("from")
	}
	written := from.required()
	signer, granted := n.child("verify").signer(written), n.child("allow").allowance()
	if written == "" || len(n.errors) > before {
		return "", s, false
	}
	s, file = n.setting, File(resolve(n.dir, written))
	_, err := os.Stat(file)
	switch {
	case err != nil && IsRemoteProject(written):
		file, s, err = n.fetchInclude(Remote{Address: written, Signer: signer, LockFile: n.lockFile}, granted)
	case granted != nil:
		n.child("allow").errorf("only a fetched project takes an allow; give this one's steps their own")
		return "", s, false
	default:
		err = nil
	}
	if err == nil {
		err = s.boundary.Check(file)
	}
	if err != nil {
		from.errorf("%v", err)
		return "", s, false
	}
	s.boundary = s.boundary.at(filepath.Dir(file))
	if _, err := os.Stat(Companion(file, "lock")); err == nil {
		s.lockFile = Companion(file, "lock")
	}
	return file, s, true
}

func (n node) fetchInclude(remote Remote, granted *Allow) (file string, s setting, _ error) {
	isOnThisMachine := func(address string) bool { return strings.Contains(strings.ToLower(address), "file://") }
	switch {
	case n.Fetch == nil:
		return "", s, errors.New("only a project on this machine can be included here")
	case n.boundary != nil && isOnThisMachine(remote.Address) && (n.fetched == nil || !isOnThisMachine(n.fetched.address)):
		return "", s, errors.New("this input may read no other repository of the machine")
	}
	checkout, err := n.Fetch(remote)
	if err != nil {
		return "", s, err
	}
	address := n.withoutSensitive(WithoutCredentials(remote.Address))
	if n.fetched != nil { // it cannot grant more than it has
		granted = n.fetched.allow
	}
	file = File(checkout.Path)
	if _, err := os.Stat(file); err != nil {
		return "", s, fmt.Errorf("%s holds no kx.yaml; for a folder in a git repository, write REPOSITORY//FOLDER", address)
	}
	return file, setting{
		fetched:  &fetchedProject{address: address, name: ShortName(address), root: checkout.Root, allow: granted},
		boundary: &Boundary{Root: checkout.Root, Home: filepath.Dir(file)}, lockFile: n.lockFile,
	}, nil
}

// ShortName returns the last part of an address, with no version.
func ShortName(address string) string {
	address, _, _ = strings.Cut(WithoutCredentials(address), "?")
	name, _, _ := strings.Cut(path.Base(address), "@")
	name, _, _ = strings.Cut(name, ":")
	return strings.TrimSuffix(name, ".git")
}

// sharedWith returns the assignments that a fetched project may see. It could send a value away in an address, so it
// gets only the variables that the including files declare, and a sensitive one only with consent.
func (n node) sharedWith(included node, given assignments) assignments {
	return slices.DeleteFunc(slices.Clone(given), func(a assignment) bool {
		declared, sensitive := false, false
		for _, r := range n.open {
			if v, found := r.vars[a.name]; found {
				declared, sensitive = true, sensitive || n.Secrets.Sensitive().Contains(v.text+"\n"+string(v.typed))
			}
		}
		withheld := sensitive && !included.fetched.seesSecrets()
		if withheld && included.child("vars").child(a.name).value != nil {
			n.errorf("%s asks for the sensitive variable %q; if you trust it, give this include an allow with secrets: true", included.fetched.address, a.name)
		}
		return !declared || withheld
	})
}

// withProvenance completes a step. What a fetched project allows its own steps is only a declaration.
func (s setting) withProvenance(step Step) Step {
	step.Provenance = s.provenance()
	if s.fetched != nil {
		step.Declared, step.Allow = step.Allow, s.fetched.allow
	}
	return step
}

// stableName takes the place of a fetched project's checkout out of a name, since that changes with each version.
func (s setting) stableName(name string) string {
	if s.fetched == nil {
		return name
	}
	if rest, inside := strings.CutPrefix(name, s.fetched.root); inside {
		return s.fetched.name + filepath.ToSlash(rest)
	}
	return name
}

// readVarFile does not decrypt for a fetched project, which could bring a copy of the user's own encrypted file.
func (n node) readVarFile(path string) ([]byte, error) {
	if len(n.path) == 0 { // the caller named it
		return n.ReadValues(path)
	}
	if err := n.boundary.Check(path); err != nil {
		return nil, err
	}
	if n.fetched == nil || n.fetched.seesSecrets() {
		return n.ReadValues(path)
	}
	data, err := os.ReadFile(path)
	if bytes.Contains(data, []byte("ENC[")) {
		return nil, fmt.Errorf("%s has an encrypted variable file; if you trust it, give its include an allow with secrets: true", n.fetched.address)
	}
	return data, err
}
