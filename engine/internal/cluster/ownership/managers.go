package ownership

import (
	"regexp"

	"k8s.io/utils/lru"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
)

// Class is a sort of field manager.
type Class int

// The classes of managers.
const (
	// Unknown is any other client, such as a script that sends its library's name.
	Unknown Class = iota
	// Kx is kx itself.
	Kx
	// Person edits single fields, with kubectl or a user interface.
	Person
	// Kubectl writes whole objects.
	Kubectl
	// DeployTool keeps objects in line with a description of its own, as Helm or Terraform does.
	DeployTool
	// Controller fills in fields as part of the cluster's normal work.
	Controller
)

// The deploy tools, as messages name them.
const (
	helm   = "Helm"
	flux   = "Flux"
	argoCD = "Argo CD"
	kapp   = "kapp"
)

type knownManager struct {
	class Class
	names *regexp.Regexp
	// tool is the name of a deploy tool.
	tool string
}

// knownManagers recognises a manager by the name that its client gave, which is all that the server records. The first
// match counts.
var knownManagers = []knownManager{
	{class: Kx, names: regexp.MustCompile(`^(` + kube.Manager + `|kx-release|` + placeholderManager + `)$`)},
	// The server gives the name before-first-apply to whoever wrote an object that had no managedFields.
	{class: Kubectl, names: regexp.MustCompile(
		`^(kubectl(-(client-side-apply|last-applied|create|replace|run|expose|autoscale))?|before-first-apply)$`)},
	{class: Person, names: regexp.MustCompile(`(?i)^(kubectl|oc$|k9s|mozilla|dashboard|headlamp|lens|freelens|node-fetch|curl|kubeedit)`)},
	{class: DeployTool, tool: helm, names: regexp.MustCompile(`^helm\d?(\.exe)?$`)},
	{class: DeployTool, tool: flux, names: regexp.MustCompile(`^(helm|kustomize)-controller$`)},
	{class: DeployTool, tool: argoCD, names: regexp.MustCompile(`^argocd(-application)?-controller$`)},
	{class: DeployTool, tool: kapp, names: regexp.MustCompile(`^kapp$`)},
	{class: DeployTool, tool: "Terraform", names: regexp.MustCompile(`(?i)^(terraform|hashicorp$)`)},
	{class: DeployTool, tool: "OpenTofu", names: regexp.MustCompile(`(?i)^opentofu`)},
	{class: DeployTool, tool: "Pulumi", names: regexp.MustCompile(`(?i)^pulumi`)},
	{class: Controller, names: regexp.MustCompile(`(?i)controller|operator|injector|autoscaler|scheduler|provisioner|kubelet|` +
		`^(manager|k3s|rke2|rancher|reloader|glbc)$|^(kube-|csi-|keda|pilot|istio|cert-manager|metallb|cilium|calico|karpenter)`)},
}

// recentManagers saves matching: a cluster has few managers, and each is looked up for every object.
var recentManagers = lru.New(128)

func lookUp(name string) knownManager {
	if known, found := recentManagers.Get(name); found {
		return known.(knownManager)
	}
	var known knownManager
	for _, candidate := range knownManagers {
		if candidate.names.MatchString(name) {
			known = candidate
			break
		}
	}
	recentManagers.Add(name, known)
	return known
}
