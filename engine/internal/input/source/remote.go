package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/kx-engine/kx/engine/internal/input/fetch"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// remotes brings a kustomization's remote files and bases to this machine. Left to itself, kustomize would fetch them
// past the lock file and the vendor folder.
type remotes struct {
	fetcher *fetch.Fetcher
	// files are by the made-up names that stand for them. They are in no folder, and so in every one.
	files     map[string]remoteFile
	checkouts map[fetch.Repository]string
	// temporary has the folders to remove at the end.
	temporary []string
}

type remoteFile struct {
	name string
	data []byte
	// verbatim marks a file of a packaged chart, which is not the user's to mend.
	verbatim bool
}

var (
	fileAddress       = regexp.MustCompile(`(?i)^[^?#]*\.(ya?ml|json)($|[?#])|#`)
	repositoryAddress = regexp.MustCompile(`://.*(//|/_git/|\.git($|[/?])|[?&](ref|version)=)`)
)

// fileOrBase returns a path from dir that stands for a reference. A local reference comes back as it is.
func (r *remotes) fileOrBase(ctx context.Context, dir, reference string) (string, error) {
	base, isBase := fetch.ParseGitFolder(reference)
	asFile := func() (string, error) { return r.file(ctx, reference) }
	asBase := func() (string, error) {
		if parent, root := r.checkoutOf(dir); root != "" && !parent.IsOnThisMachine() && base.IsOnThisMachine() {
			return "", fmt.Errorf("%s refers to %s, and a remote base may read no repository of this machine", r.name(dir), reference)
		}
		folder, err := r.base(ctx, base)
		if err != nil {
			return "", err
		}
		return filepath.Rel(dir, folder)
	}
	switch {
	case project.IsURL(reference) && (!isBase || fileAddress.MatchString(reference)):
		return asFile()
	case project.IsURL(reference) && repositoryAddress.MatchString(reference):
		return either(asBase, asFile)
	case project.IsURL(reference):
		return either(asFile, asBase)
	}
	local := filepath.Join(dir, reference)
	if info, err := os.Stat(local); isBase && (err != nil || info.IsDir()) {
		return asBase()
	}
	if _, root := r.checkoutOf(dir); root != "" && leaves(root, local) {
		return "", fmt.Errorf("%s refers to %s, which is outside its repository", r.name(dir), reference)
	}
	return reference, nil
}

// either is for an address that could be a file's or a repository's. The error is that of the likelier reading.
func either(likely, other func() (string, error)) (string, error) {
	path, err := likely()
	if err != nil {
		if path, err := other(); err == nil {
			return path, nil
		}
	}
	return path, err
}

func (r *remotes) file(ctx context.Context, address string) (string, error) {
	data, err := r.fetcher.URL(ctx, address, "")
	if err != nil {
		return "", err
	}
	return r.standIn(remoteFile{name: r.fetcher.Name(address), data: data}), nil
}

func (r *remotes) standIn(file remoteFile) string {
	name := ".kx-remote-" + strconv.Itoa(len(r.files))
	r.files[name] = file
	return name
}

// base returns the absolute path of a remote base's folder.
func (r *remotes) base(ctx context.Context, base fetch.GitFolder) (string, error) {
	if r.checkouts[base.Repository] == "" {
		root, err := r.fetcher.CheckOut(ctx, base.Repository)
		if err != nil {
			return "", err
		}
		r.checkouts[base.Repository], r.temporary = root, append(r.temporary, root)
	}
	root := r.checkouts[base.Repository]
	folder := filepath.Join(root, base.Folder)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || leaves(root, folder) {
		return "", fmt.Errorf("%s has no folder %s", project.WithoutCredentials(base.Address), base.Folder)
	}
	return folder, nil
}

func (r *remotes) temporaryFolder(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err == nil {
		r.temporary = append(r.temporary, dir)
	}
	return dir, err
}

func (r *remotes) close() {
	for _, root := range r.temporary {
		_ = os.RemoveAll(root) // it is only a temporary copy
	}
}

// checkoutOf returns the repository that an absolute path lies in, and its folder, which is "" if there is none.
func (r *remotes) checkoutOf(path string) (fetch.Repository, string) {
	for repository, root := range r.checkouts {
		if path == root || strings.HasPrefix(path, root+string(filepath.Separator)) {
			return repository, root
		}
	}
	return fetch.Repository{}, ""
}

// origin says where the file at an absolute path was fetched from. It is nil for one of the user's own.
func (r *remotes) origin(path string) *resource.Origin {
	if file, ok := r.files[filepath.Base(path)]; ok {
		return &resource.Origin{Path: file.name}
	}
	if repository, root := r.checkoutOf(path); root != "" {
		inside := strings.TrimPrefix(filepath.ToSlash(path[len(root):]), "/")
		return &resource.Origin{Repo: r.fetcher.Name(repository.Address), Ref: repository.Ref, Path: inside}
	}
	return nil
}

// name is what messages call the file at an absolute path.
func (r *remotes) name(path string) string {
	switch origin := r.origin(path); {
	case origin == nil:
		return path
	case origin.Repo == "":
		return origin.Path
	default:
		return origin.Repo + "//" + origin.Path
	}
}

var standInName = regexp.MustCompile(`[^\s'"]*(\.kx-remote-\d+|kx-base-\d+/?)`)

// restore puts the addresses back in a message that names their stand-ins.
func (r *remotes) restore(message string) string {
	return standInName.ReplaceAllStringFunc(message, func(path string) string {
		for _, root := range r.checkouts {
			if filepath.Base(root) == filepath.Base(path) {
				return r.name(root)
			}
		}
		return r.name(path)
	})
}

// realPath makes a path absolute and follows its links, as far as it exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func leaves(root, path string) bool {
	inside, err := filepath.Rel(root, realPath(path))
	return err != nil || !filepath.IsLocal(inside)
}
