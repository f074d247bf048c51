package readiness

import (
	"regexp"
	"slices"
)

// cure is what a person can do about a cause, as Kubernetes words it. The text may use the pattern's groups.
type cure struct {
	cause *regexp.Regexp
	text  string
}

// cures has the causes that time alone is unlikely to mend. A controller or a colleague still may, so kx keeps waiting.
var cures = []cure{
	{regexp.MustCompile(`InvalidImageName`), "correct the name of the image"},
	{regexp.MustCompile(`ErrImageNeverPull`), "load the image onto the node, or change its imagePullPolicy"},
	{regexp.MustCompile(`ImagePullBackOff|ErrImagePull\b`), "correct the image's name or tag, push it, or give the pod an imagePullSecret"},
	{regexp.MustCompile(`runAsNonRoot and image`), "set runAsUser to the number of a user other than root"},
	{regexp.MustCompile(`\b(secret|configmap|serviceaccount|persistentvolumeclaim) "([^"]+)" not found`), "create the $1 $2, or correct the reference to it"},
	{regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (\S+)`), "add the key $1 to the $2 $3, or correct the reference to it"},
	{regexp.MustCompile(`storageclass\S* "([^"]+)" not found`), "create the StorageClass $1; a claim's class cannot be changed"},
	{regexp.MustCompile(`no persistent volumes available for this claim and no storage class`), "mark a StorageClass as the default, or create a volume for the claim"},
	{regexp.MustCompile(`no PriorityClass with name (\S+) was found`), "create the PriorityClass $1, or correct priorityClassName"},
	{regexp.MustCompile(`RuntimeClass "([^"]+)" not found`), "create the RuntimeClass $1, or correct runtimeClassName"},
	{regexp.MustCompile(`exceeded quota: ([^,\s]+)`), "raise the ResourceQuota $1, or ask for less; a rolling update needs room for its extra pods"},
	{regexp.MustCompile(`failed quota: ([^:\s]+): must specify`), "give each container the requests and limits that the ResourceQuota $1 demands"},
	{regexp.MustCompile(`(?:maximum|minimum) \S+ usage per (?:Container|Pod) is`), "keep the pod's requests and limits within the namespace's LimitRange"},
	{podSecurityRefusal, "change the pod's spec as the message says, or the namespace's label pod-security.kubernetes.io/enforce"},
	{invalidPodRefusal, "correct the pod template; the server checks some of it only when it creates a pod"},
	{regexp.MustCompile(`SchedulingGated`), "remove the pod's schedulingGates, or start the controller that does"},
}

// The server's reasons to refuse a pod that only a change to the manifests can remove.
var (
	podSecurityRefusal = regexp.MustCompile(`violates PodSecurity`)
	invalidPodRefusal  = regexp.MustCompile(`Pod "[^"]*" is invalid`)
)

func curesFor(causes []string) (found []string) {
	for _, cause := range causes {
		for _, cure := range cures {
			match := cure.cause.FindStringSubmatchIndex(cause)
			if match == nil {
				continue
			}
			if text := string(cure.cause.ExpandString(nil, cure.text, cause, match)); !slices.Contains(found, text) {
				found = append(found, text)
			}
		}
	}
	return found
}
