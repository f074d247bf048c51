package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/atomicfile"
	"github.com/kx-engine/kx/internal/object"
)

// Kind says what sort of thing was fetched.
type Kind string

// The kinds.
const (
	KindURL    Kind = "url"
	KindChart  Kind = "chart"
	KindGit    Kind = "git"
	KindModule Kind = "module"
	// KindProject is a project from a registry. One from git is of KindGit.
	KindProject Kind = "project"
)

// Key is what a project asks for.
type Key struct {
	Kind Kind `json:"kind"`
	// Address holds no credentials.
	Address string `json:"address"`
	// Ref is the version, range or git reference as it is written.
	Ref string `json:"ref,omitempty"`
}

// Entry is what a Key gave when it was locked.
type Entry struct {
	Key
	Version string `json:"version,omitempty"`
	SHA256  string `json:"sha256"`
	// Allow is the one that a module declares, as JSON. It is empty if the module declares none.
	Allow string `json:"allow,omitempty"`
	// Signer names whose signature was verified, and Digest the manifest that it is on.
	Signer string `json:"signer,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// Lock is the content of a kx.lock.
type Lock struct {
	Path    string
	Entries map[Key]Entry
}

type lockFile struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Entries    []Entry `json:"entries"`
}

// ReadLock reads a lock file. It returns nil if there is none.
func ReadLock(path string) (*Lock, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	const remedy = "restore it from version control, or delete it and run kx lock"
	documents, findings := manifest.File{Name: path}.Documents(data)
	if len(findings) > 0 {
		return nil, fmt.Errorf("%s; %s", findings[0], remedy)
	}
	var file lockFile
	if len(documents) != 1 || yaml.Unmarshal(documents[0].Value, &file) != nil || file.APIVersion != "kx/v1" || file.Kind != "Lock" {
		return nil, fmt.Errorf("%s is not a lock file of kx; %s", path, remedy)
	}
	lock := &Lock{Path: path, Entries: map[Key]Entry{}}
	for i, entry := range file.Entries {
		_, repeated := lock.Entries[entry.Key]
		if _, known := extensions[entry.Kind]; repeated || !known || !isSum(entry.SHA256) {
			return nil, fmt.Errorf("%s: this entry is damaged or repeated; %s", documents[0].Locate([]any{"entries", i}), remedy)
		}
		lock.Entries[entry.Key] = entry
	}
	return lock, nil
}

// Find returns a key's entry. A nil Lock has none.
func (l *Lock) Find(key Key) (Entry, bool) {
	if l == nil {
		return Entry{}, false
	}
	entry, ok := l.Entries[key]
	return entry, ok
}

// Sorted returns the entries in the order of the file.
func (l *Lock) Sorted() []Entry {
	return slices.SortedFunc(maps.Values(l.Entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Ref, b.Ref))
	})
}

// Write writes the file. The same entries always give the same text.
func (l *Lock) Write() error {
	value, _ := object.Marshal(lockFile{APIVersion: "kx/v1", Kind: "Lock", Entries: append([]Entry{}, l.Sorted()...)}) // it holds only strings
	const comment = "# Written by kx lock. Commit this file, and change it with kx lock --update.\n"
	return atomicfile.Write(l.Path, append([]byte(comment), manifest.Emit(value)...))
}

// credentialParameter matches the parts of a query that say who asks, and not for what.
var credentialParameter = regexp.MustCompile(`(?i)^(x-amz-|x-goog-|(sig|se|st|sp|spr|sr|sv|code|jwt|expires)=)|^[^=]*(token|signature|key|keyid|key-pair-id|secret|pass|password|credential|auth)=`)

// lockAddress is an address without its credentials, which must not be committed and may change from run to run.
func lockAddress(address string) string {
	address, _, _ = strings.Cut(address, "#")
	base, query, _ := strings.Cut(address, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), credentialParameter.MatchString)
	return strings.TrimSuffix(project.WithoutCredentials(base)+"?"+strings.Join(kept, "&"), "?")
}
