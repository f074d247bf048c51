package fetch

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	// gitHost matches the start of a remote base, up to the repository's path.
	gitHost = regexp.MustCompile(`(?i)^(?:file://|(?:https?|ssh)://(?:[^/]*@)?github\.com:|(?:https?|ssh)://[^/]+/|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`)
	// onGitHub matches the hosts that kustomize takes for GitHub, with their scheme and user.
	onGitHub = regexp.MustCompile(`(?i)^(?:(https?|ssh)://)?([a-z][a-z0-9-]*@)?github\.com[/:]$`)
	// repositoryEnds are the ways to tell where a repository's path ends and a folder in it starts, the surest first.
	repositoryEnds = []*regexp.Regexp{
		regexp.MustCompile(`^(.*?_git/[^/]*)(.*)$`), regexp.MustCompile(`^(.*?)//(.*)$`), regexp.MustCompile(`^(.*?\.git)(/.*|)$`),
	}
	ownerAndName = regexp.MustCompile(`^([^/]+/[^/]+)(.*)$`)
)

// GitFolder is a folder in a git repository.
type GitFolder struct {
	Repository
	Folder string
}

// ParseGitFolder reads an address in the forms that kustomize takes, whose own parser is not exported.
// A test holds the two to the same answers.
func ParseGitFolder(address string) (base GitFolder, ok bool) {
	address, rawQuery, _ := strings.Cut(address, "?")
	if strings.HasPrefix(strings.ToLower(address), "git::") {
		address = address[len("git::"):]
	}
	host := gitHost.FindString(address)
	if host == "" {
		return base, false
	}
	parts := splitRepository(address[len(host):], strings.EqualFold(host, "file://"))
	if parts == nil || parts[0] == "" {
		return base, false
	}
	if match := onGitHub.FindStringSubmatch(host); match != nil {
		host = "https://github.com/"
		if match[2] != "" || strings.EqualFold(match[1], "ssh") {
			host = match[2] + "github.com:"
		}
	}
	query, _ := url.ParseQuery(rawQuery) // it keeps the parts that it can read
	submodules, err := strconv.ParseBool(query.Get("submodules"))
	base.Repository = Repository{Address: host + parts[0], Ref: cmp.Or(query.Get("ref"), query.Get("version")), NoSubmodules: err == nil && !submodules}
	base.Folder = strings.Trim(parts[1], "/")
	return base, true
}

var (
	// namesRepository matches an address that says where the repository ends, by "//" or ".git".
	namesRepository = regexp.MustCompile(`^[^?]*([^:/]//|\.git($|[/?]))`)
	namesArchive    = regexp.MustCompile(`^[^?]*\.(tgz|tar\.gz)($|[/?#])`)
)

// ChartInGit is ParseGitFolder for a chart, whose address could also be that of an archive.
func ChartInGit(address string) (GitFolder, bool) {
	folder, ok := ParseGitFolder(address)
	return folder, ok && namesRepository.MatchString(address) && !namesArchive.MatchString(address)
}

// splitRepository returns the repository's path and the folder in it, or nil.
func splitRepository(path string, local bool) []string {
	for _, end := range repositoryEnds {
		if match := end.FindStringSubmatch(path); match != nil {
			return match[1:]
		}
	}
	if local {
		return []string{path, ""}
	}
	if match := ownerAndName.FindStringSubmatch(path); match != nil {
		return match[1:]
	}
	return nil
}
