package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/internal/nearest"
	"github.com/kx-engine/kx/internal/object"
)

// chartRepository is an entry of Helm's repositories.yaml.
type chartRepository struct {
	Name, URL, Username, Password string
	CertFile, KeyFile, CAFile     string
	Insecure                      bool `json:"insecure_skip_tls_verify"`
	PassCredentials               bool `json:"pass_credentials_all"`
}

// helmLogins are those of "helm registry login", and then Docker's.
func helmLogins() (credentials.Store, error) {
	path := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry/config.json"))
	helm, err := credentials.NewStore(path, credentials.StoreOptions{DetectDefaultNativeStore: true})
	if err != nil {
		return nil, fmt.Errorf("reading Helm's registry logins: %w", err)
	}
	docker, _ := dockerLogins()
	return credentials.NewStoreWithFallbacks(helm, docker), nil
}

// HelmRepository is one that the user gave to "helm repo add".
type HelmRepository struct{ Name, URL string }

// HelmRepositories lists the user's repositories. There are none if Helm's settings cannot be read.
func HelmRepositories() (list []HelmRepository) {
	repositories, _ := readRepositories() // fetching a chart reports the error
	for _, r := range repositories {
		list = append(list, HelmRepository{r.Name, r.URL})
	}
	return list
}

func readRepositories() ([]chartRepository, error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	var file struct{ Repositories []chartRepository }
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading Helm's repositories: %w", err)
	}
	if yaml.Unmarshal(data, &file) != nil { // the error could quote a password
		return nil, fmt.Errorf("%s is not a list of Helm repositories; see what 'helm repo list' says", path)
	}
	return file.Repositories, nil
}

// findRepository returns the user's settings for "@name", or for the repository that an address lies in.
func findRepository(location string) (chartRepository, error) {
	repositories, err := readRepositories()
	if err != nil {
		return chartRepository{}, err
	}
	alias, isAlias := strings.CutPrefix(location, "@")
	var closest chartRepository
	for _, r := range repositories {
		if isAlias && r.Name == alias {
			return r, nil
		}
		if strings.HasPrefix(location+"/", strings.TrimSuffix(r.URL, "/")+"/") && len(r.URL) > len(closest.URL) {
			closest = r
		}
	}
	if isAlias {
		return closest, fmt.Errorf("there is no such folder, and Helm has no repository named %q; give repo, or add it with 'helm repo add'", alias)
	}
	closest.URL = location
	return closest, nil
}

// What Helm says that it accepts. Some servers, such as GitHub for a release's asset, otherwise answer with a description.
const acceptArchive, acceptAnything = "application/gzip,application/octet-stream", "*/*"

// download gets a file of the repository. Credentials go to another server only if the user told Helm to pass them on.
func (r chartRepository) download(ctx context.Context, transport http.RoundTripper, address, accept string) ([]byte, error) {
	request := http.Request{Header: http.Header{"Accept": {accept}}}
	home, homeErr := url.Parse(r.URL)
	if target, err := url.Parse(address); err == nil && homeErr == nil && (r.PassCredentials || target.Scheme == home.Scheme && target.Host == home.Host) {
		if password, _ := home.User.Password(); r.Username != "" {
			request.SetBasicAuth(r.Username, r.Password)
		} else if home.User != nil {
			request.SetBasicAuth(home.User.Username(), password)
		}
	}
	if transport == nil {
		config, err := r.tlsConfig()
		if err != nil {
			return nil, fmt.Errorf("the TLS settings of Helm's repository %q: %w", r.Name, err)
		}
		// Some servers label an archive as gzip-encoded, and Go would unpack it.
		own := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableCompression: accept == acceptArchive}
		defer own.CloseIdleConnections()
		transport = own
	}
	return download(ctx, transport, address, request.Header)
}

func (r chartRepository) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: r.Insecure}
	if r.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if r.CAFile != "" {
		authorities, err := os.ReadFile(r.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate", r.CAFile)
		}
	}
	return config, nil
}

// resolve makes an address of the index absolute. A query, where some servers take a token, carries over.
func (r chartRepository) resolve(reference string) (string, error) {
	base, baseErr := url.Parse(r.URL)
	relative, err := url.Parse(reference)
	if baseErr != nil || err != nil {
		return "", fmt.Errorf("the address of %s is not valid", project.WithoutCredentials(reference))
	}
	if relative.IsAbs() {
		return reference, nil
	}
	resolved := base.JoinPath("/").ResolveReference(relative)
	resolved.RawQuery = cmp.Or(base.RawQuery, relative.RawQuery)
	return resolved.String(), nil
}

// index returns the charts of a repository, by name.
func (f *Fetcher) index(ctx context.Context, r chartRepository) (object.JSON, error) {
	return remember(f.Memory, "index "+r.URL, func() (object.JSON, error) {
		address, err := r.resolve("index.yaml")
		if err != nil {
			return nil, err
		}
		data, err := r.download(ctx, f.Transport, address, acceptAnything)
		if err != nil {
			return nil, fmt.Errorf("reading the repository's index.yaml: %w", withoutURL(err))
		}
		documents, findings := manifest.File{Name: "index.yaml", AnyLength: true}.Documents(data)
		if len(findings) > 0 {
			return nil, fmt.Errorf("the repository's index cannot be read: %s", findings[0])
		}
		if len(documents) == 0 || documents[0].Value.Field("entries") == nil {
			return nil, errors.New("its index.yaml is not that of a chart repository")
		}
		return documents[0].Value.Field("entries"), nil
	})
}

func (f *Fetcher) downloadChart(ctx context.Context, r chartRepository, name, wanted string) (Content, error) {
	index, err := f.index(ctx, r)
	if err != nil {
		return Content{}, err
	}
	releases := index.Field(name).List()
	if len(releases) == 0 {
		var names []string
		for key := range index.Members() {
			names = append(names, key.Text())
		}
		if match, ok := nearest.Match(name, names); ok && match != name {
			return Content{}, fmt.Errorf("the repository has no chart %q; did you mean %q?", name, match)
		}
		return Content{}, fmt.Errorf("the repository has no chart %q", name)
	}
	versions := make([]string, len(releases))
	for i, release := range releases {
		versions[i] = release.Query("version").String()
	}
	version, err := pickVersion(versions, wanted)
	if err != nil {
		return Content{}, err
	}
	release := releases[slices.Index(versions, version)]
	if data, ok := f.cache(KindChart).content(release.Field("digest").Text()); ok {
		return Content{data, version}, nil
	}
	reference := release.Get("urls", 0).Text()
	address, err := r.resolve(reference)
	if content, mirrored, err := f.listedChart(ctx, r, address, version); mirrored {
		return content, err
	}
	switch {
	case err != nil:
		return Content{}, err
	case reference == "":
		return Content{}, fmt.Errorf("the repository's index gives no address for version %s", version)
	case strings.HasPrefix(address, ociScheme):
		content, err := f.pullChart(ctx, address, version, false)
		return Content{content.Data, version}, err
	case !project.IsURL(address):
		content, err := pullWithHelm(ctx, "", address, "")
		return Content{content.Data, version}, err
	}
	data, err := r.download(ctx, f.Transport, address, acceptArchive)
	return Content{data, version}, err
}
