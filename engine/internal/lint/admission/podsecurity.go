package admission

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/pod-security-admission/api"
	podsecurity "k8s.io/pod-security-admission/policy"

	"github.com/kx-engine/kx/internal/object"
	"github.com/kx-engine/kx/internal/object/fieldpath"
	"github.com/kx-engine/kx/internal/object/kinds"
)

const rulePodSecurity = "pod-security"

// podSecuritySince is the first minor version that has Pod Security Admission on by default.
const podSecuritySince = 23

func (c *Controller) newPodSecurity() (podsecurity.Evaluator, error) {
	return podsecurity.NewEvaluator(podsecurity.DefaultChecks(), new(api.MajorMinorVersion(1, c.validator.Minor())))
}

// levels reads a Namespace's labels. A wrong one is reported on the Namespace, and then asks for nothing.
func levels(labels map[string]string) api.Policy {
	anything := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	none := api.Policy{Enforce: anything, Audit: anything, Warn: anything}
	if asked, problems := api.PolicyToEvaluate(labels, none); len(problems) == 0 {
		return asked
	}
	return none
}

func isSecured(labels map[string]string) bool {
	asked := levels(labels)
	return asked.Enforce.Level != api.LevelPrivileged || asked.Warn.Level != api.LevelPrivileged
}

// reviewPodSecurity judges a Pod, or a workload's template. The server stores such a workload and then refuses its
// pods, so that is an error too.
func (c *Controller) reviewPodSecurity(r *request) []Verdict {
	specPath := kinds.PodSpecPath(r.GetKind().Group, r.GetKind().Kind)
	if specPath == nil || r.namespace == nil || !r.namespace.secured || c.validator.Minor() < podSecuritySince {
		return nil
	}
	template, _, _ := unstructured.NestedFieldNoCopy(r.defaulted().Object, specPath[:len(specPath)-1]...)
	var pod corev1.Pod
	if fields, ok := template.(map[string]any); !ok || !decode(object.Encode(fields), &pod) {
		return nil
	}
	var path fieldpath.Path
	for _, key := range specPath {
		path = append(path, key)
	}
	evaluator, err := c.podSecurity()
	if err != nil {
		return []Verdict{r.verdict(rulePodSecurity, false, path, "Pod Security is not checked: "+err.Error(), "", r.namespace.source)}
	}
	asked, doubt := levels(r.namespace.Labels), c.podDoubt(r, &pod)
	var verdicts []Verdict
	reported := map[string]bool{}
	for i, level := range []api.LevelVersion{asked.Enforce, asked.Warn} {
		for _, result := range evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec) {
			if result.Allowed || reported[result.ForbiddenReason] {
				continue
			}
			reported[result.ForbiddenReason] = true
			message := fmt.Sprintf("the namespace %s %s PodSecurity %s, and the pod fails its check %q: %s", r.namespace.Name,
				[]string{"enforces", "warns at"}[i], strings.TrimSuffix(level.String(), ":latest"), result.ForbiddenReason, result.ForbiddenDetail)
			verdict := r.verdict(rulePodSecurity, i == 0, path, message, doubt, r.namespace.source)
			verdict.OnlyOfItsPods = r.GetKind().Kind != "Pod"
			verdicts = append(verdicts, verdict)
		}
	}
	return verdicts
}

// podDoubt looks for something in the input that may change a workload's pods before they are judged.
func (c *Controller) podDoubt(r *request, pod *corev1.Pod) string {
	attributes := creation(corev1.SchemeGroupVersion.WithKind("Pod"), "pods", r.GetNamespace(), r.GetName())
	return c.mutatorOf(&request{Attributes: attributes, labels: pod.Labels, namespace: r.namespace})
}
