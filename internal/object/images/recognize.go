package images

import (
	"regexp"
	"slices"
)

// Outside a container's own image field, the form of a text proves little: a taint, an OAuth scope and a picture's address
// are all valid image references. So a text counts only with more evidence than that.

const (
	host    = `(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?::\d+)?|[a-z0-9-]+:\d+`
	segment = `[a-z0-9]+(?:[._-]+[a-z0-9]+)*`
)

var (
	// reference captures the registry, the repository, the tag and the digest.
	reference = regexp.MustCompile(`^(?:(` + host + `)/)?(` + segment + `(?:/` + segment + `)*)(?::(\w[\w.-]{0,127}))?(@sha256:[0-9a-f]{64})?$`)
	// saysImage matches names such as --sidecar-image, imageName and RELATED_IMAGE_DB, but not IMAGE_REGISTRY.
	saysImage = regexp.MustCompile(`(?i)images?$|image[-_]?(name|ref|reference)$|^related_image_`)
	// registryHost matches the large registries, and the names that people give their own.
	registryHost = regexp.MustCompile(`(^|[.-])(registry|docker|quay|harbor|artifactory|jfrog|nexus|mirror|reg|oci|ecr|xpkg|cgr|ocir|[a-z]{0,2}cr|azurecr)\d*[.:-]|\.pkg\.dev$`)
	versionTag   = regexp.MustCompile(`\d|^(latest|stable|main|master|edge|nightly)$`)
	// notARepository matches a picture's file, a ratio such as 16:9, and a host whose port would pass for a tag.
	notARepository = regexp.MustCompile(`\.(png|jpe?g|gif|svg|webp|avif|ico|bmp|iso|img|qcow2)$|^\d+$|^localhost$|^[^/]*\.[^/]*$`)
)

// judge reports whether a text has the form of an image with a registry or a version, and whether kx is sure that it is
// one. named says that it stands under a name such as "image". registries are those of the object's own containers.
func judge(text string, named bool, registries []string) (possible, sure bool) {
	const longest = 512
	if len(text) > longest {
		return false, false
	}
	parts := reference.FindStringSubmatch(text)
	if parts == nil {
		return false, false
	}
	registry, repository, tag, digest := parts[1], parts[2], parts[3], parts[4]
	inRegistry := registryHost.MatchString(registry) || slices.Contains(registries, registry)
	switch {
	case digest != "":
		return true, named || registry != ""
	case notARepository.MatchString(repository) && (registry == "" || !inRegistry || tag == ""):
		return false, false
	case named:
		return registry != "" || tag != "", tag != "" || inRegistry
	}
	return registry != "" && tag != "", inRegistry && versionTag.MatchString(tag)
}
