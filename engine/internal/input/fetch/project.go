package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/cachedir"
)

// The media types of a project in a registry. Its one layer is a tar archive, as Git returns one.
const (
	projectConfigType = "application/vnd.kx.project.config.v1+json"
	projectLayerType  = "application/vnd.kx.project.v1.tar"
)

const maxCheckoutsSize = 512 << 20

// Project fetches a project to include, and unpacks it into the cache.
func (f *Fetcher) Project(ctx context.Context, remote project.Remote) (project.Checkout, error) {
	f = f.Obeying(remote.LockFile).SignedBy(remote.Signer, false)
	r := request{kind: KindProject, address: remote.Address, immutable: strings.Contains(remote.Address, "@sha256:")}
	r.download = func(ctx context.Context, digest string) (Content, error) {
		return f.pullProject(ctx, remote.Address, digest)
	}
	var content Content
	var err error
	repository, isGit := ParseGitFolder(remote.Address)
	switch {
	case strings.HasPrefix(remote.Address, ociScheme):
		content, err = f.get(ctx, r)
	case isGit && filepath.IsLocal("./"+repository.Folder):
		content, err = f.Git(ctx, repository.Repository)
	default:
		err = r.failure(errors.New("write it as oci://REGISTRY/REPOSITORY:TAG, or as a git address such as https://HOST/OWNER/REPOSITORY//FOLDER?ref=TAG"))
	}
	if err != nil {
		return project.Checkout{}, err
	}
	root, err := f.unpacked(content.Data)
	if err != nil {
		return project.Checkout{}, r.failure(err)
	}
	return project.Checkout{Root: root, Path: filepath.Join(root, filepath.FromSlash(repository.Folder))}, nil
}

func (f *Fetcher) pullProject(ctx context.Context, ref, digest string) (Content, error) {
	repository, err := openRepository(ref, f.Transport, dockerLogins)
	if err != nil {
		return Content{}, err
	}
	if digest != "" {
		repository.Reference.Reference = digest
	}
	content, err := pull(ctx, repository, f.cache(KindProject), projectLayerType)
	if errors.Is(err, errNoLayer) {
		err = errors.New("it is not a kx project: publish one with kx push FOLDER")
	}
	return content, explained(err, repository, "docker login")
}

// unpacked returns a folder with an archive's files. It must outlive the reading of the project, so it is in the cache.
func (f *Fetcher) unpacked(archive []byte) (string, error) {
	parent := cachedir.Open(f.CacheDir, "projects")
	dir := filepath.Join(parent, sum(archive)[:32])
	if _, err := os.Stat(dir); err == nil && parent != "" {
		cachedir.Touch(dir)
		return dir, nil
	}
	draft, err := os.MkdirTemp(parent, "kx-project-")
	if err != nil { // a cache that cannot be written costs only time
		parent = ""
		draft, err = os.MkdirTemp("", "kx-project-")
	}
	if err != nil {
		return "", err
	}
	err = Unpack(archive, draft)
	if err == nil {
		err = checkLinks(draft)
	}
	if err == nil && parent == "" {
		return draft, nil
	}
	defer os.RemoveAll(draft)
	if err != nil {
		return "", err
	}
	cachedir.Trim(parent, maxCheckoutsSize)
	_ = os.Rename(draft, dir) // it fails if another process was quicker
	return dir, nil
}

// checkLinks refuses an archive with a link that leads out of it, whatever would follow that link later.
func checkLinks(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		if _, err := root.Stat(name); err != nil {
			return fmt.Errorf("its link %s leads nowhere, or outside it", name)
		}
		return nil
	})
}

// PublishProject is Publish for the files in a folder.
func PublishProject(ctx context.Context, dir, ref string) (pinned string, _ error) {
	archive, err := pack(dir)
	if err != nil {
		return "", err
	}
	return publish(ctx, artifact{projectLayerType, archive, projectConfigType, []byte("{}")}, ref)
}
