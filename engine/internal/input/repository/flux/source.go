package flux

import (
	"cmp"
	"path"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/project"
	"github.com/kx-engine/kx/engine/internal/input/repository/gitops"
	"github.com/kx-engine/kx/internal/object"
)

// sourceID reads a sourceRef or a chartRef.
func sourceID(reference object.JSON, from gitops.Object) object.ID {
	return object.ID{
		Group: sourceGroup, Kind: reference.Get("kind").Text(), Name: reference.Get("name").Text(),
		Namespace: cmp.Or(reference.Get("namespace").Text(), from.ID().Namespace),
	}
}

func missingSource(id object.ID) error {
	return gitops.Unknownf("the repository has no %s %s; check the name, unless it is made elsewhere", id.Kind, id.Name)
}

// claimOf says which repository a source gives, and where a path of the source lies in it. ignore is the source's list of
// files to leave out.
func claimOf(cluster gitops.Cluster, id object.ID, inSource string) (_ gitops.Claim, ignore string, _ error) {
	if id.Kind == "ExternalArtifact" {
		copied, folder, err := artifactFolder(cluster, id)
		if err != nil {
			return gitops.Claim{}, "", err
		}
		id, inSource = copied, path.Join(folder, inSource)
	}
	// flux bootstrap and the Flux Operator both give this name to the repository that the cluster follows.
	origin := gitops.Origin{Bootstrap: id.Name == "flux-system"}
	source, found := cluster.FindAnywhere(id)
	if !found {
		origin.Address, origin.Unfetchable = id.Kind+"/"+id.Name, missingSource(id)
		return gitops.Claim{Origin: origin, Path: inSource}, "", nil
	}
	ref := source.Spec("ref")
	origin.Address = cmp.Or(source.Spec("url").Text(), id.Kind+"/"+id.Name)
	switch {
	case id.Kind != "GitRepository":
		origin.Unfetchable = gitops.Unknownf("its files are in the %s %s, which kx does not fetch", id.Kind, id.Name)
	case ref.Get("commit").Text() == "" && ref.Get("name").Text() == "" && ref.Get("semver").Text() != "":
		origin.Pinned, origin.Unfetchable = true, gitops.Unknownf("kx does not resolve the range of tags of the GitRepository %s", id.Name)
	default:
		origin.Ref = cmp.Or(ref.Get("commit").Text(), ref.Get("name").Text(), ref.Get("tag").Text(), ref.Get("branch").Text())
		branch, isBranch := strings.CutPrefix(origin.Ref, "refs/heads/")
		origin.Ref, origin.Pinned = branch, !isBranch && origin.Ref != ref.Get("branch").Text()
	}
	if source.Spec("include").Filled() {
		return gitops.Claim{}, "", gitops.Unknownf("the GitRepository %s includes other repositories, which kx does not combine", id.Name)
	}
	return gitops.Claim{Origin: origin, Path: inSource}, source.Spec("ignore").Text(), nil
}

// artifactFolder returns the source and the folder that an ArtifactGenerator copies an artifact from. It takes only an
// artifact whose files keep their places relative to that one folder.
func artifactFolder(cluster gitops.Cluster, id object.ID) (source object.ID, folder string, _ error) {
	for _, generator := range cluster.All("source.extensions.fluxcd.io", "ArtifactGenerator") {
		for _, artifact := range generator.Spec("artifacts").Elements() {
			if !artifact.Get("name").Is(id.Name) || generator.ID().Namespace != id.Namespace {
				continue
			}
			top, ok := commonTop(artifact.Get("copy"))
			alias, folder, _ := strings.Cut(strings.TrimPrefix(top, "@"), "/")
			for _, reference := range generator.Spec("sources").Elements() {
				if ok && reference.Get("alias").Is(alias) && !reference.Get("kind").Is("ExternalArtifact") {
					return sourceID(reference, generator), folder, nil
				}
			}
			return id, "", gitops.Unknownf("the ArtifactGenerator %s rearranges the files of %s, which kx does not do", generator.ID().Name, id.Name)
		}
	}
	return id, "", missingSource(id)
}

// commonTop returns what becomes the artifact's top in each of some copies, such as "@repo/apps".
func commonTop(copies object.JSON) (top string, ok bool) {
	for i, c := range copies.Elements() {
		from := path.Clean(strings.TrimSuffix(c.Get("from").Text(), "**"))
		own, keepsPlace := strings.CutSuffix(from, strings.TrimPrefix(path.Clean(c.Get("to").Text()), "@artifact"))
		if !keepsPlace || strings.ContainsAny(from, "*?[") || c.Get("strategy").Is("Merge") || i > 0 && own != top {
			return "", false
		}
		top = own
	}
	return top, top != ""
}

// chartInRegistry returns the chart of an OCIRepository.
func chartInRegistry(source gitops.Object) (*project.Chart, error) {
	address, ref := source.Spec("url").Text(), source.Spec("ref")
	version := cmp.Or(ref.Get("semver").Text(), strings.ReplaceAll(ref.Get("tag").Text(), "_", "+"))
	if digest := ref.Get("digest").Text(); digest != "" {
		address += "@" + digest
	}
	chart, err := gitops.RemoteChart("", address, version)
	if err == nil {
		chart.PlainHTTP = string(source.Spec("insecure")) == "true"
	}
	return chart, err
}
