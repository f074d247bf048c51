package refusal

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The functions here find the other objects that a refusal names.

func submatch(pattern *regexp.Regexp, err error) (string, bool) {
	status, _ := statusOf(err)
	if match := pattern.FindStringSubmatch(status.Message); match != nil {
		return match[1], true
	}
	return "", false
}

var (
	invalidVersion = regexp.MustCompile(`convert CR (?:to|from) an invalid group/version: ([\w./-]+)`)
	webhookName    = regexp.MustCompile(`webhook "([^"]+)"`)
	policyName     = regexp.MustCompile(`(?i)policy '([^']+)'`)
	bindingName    = regexp.MustCompile(`with binding '([^']+)'`)
	quotaName      = regexp.MustCompile(`(?:exceeded|failed) quota: ([^\s,:]+)`)
)

// Version returns the API version of a refusal whose cause is DroppedVersion.
func Version(err error) (apiVersion string, found bool) { return submatch(invalidVersion, err) }

// Webhook names the webhook that denied a request, or that could not be called.
func Webhook(err error) (name string, found bool) { return submatch(webhookName, err) }

// Policy names the admission policy that denied a request.
func Policy(err error) (name string, found bool) { return submatch(policyName, err) }

// Binding names the binding of that policy.
func Binding(err error) (name string, found bool) { return submatch(bindingName, err) }

// Quota names the ResourceQuota that refused an object.
func Quota(err error) (name string, found bool) { return submatch(quotaName, err) }

var exceeded = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// Excess returns by how much an object exceeds a quota, for each of the quota's resources. It is nil for any other refusal.
func Excess(err error) map[string]resource.Quantity {
	status, _ := statusOf(err)
	match := exceeded.FindStringSubmatch(status.Message)
	if match == nil || !Is(err, QuotaExceeded) {
		return nil
	}
	excess, used, limited := amounts(match[1]), amounts(match[2]), amounts(match[3])
	for name, amount := range excess {
		amount.Add(used[name])
		amount.Sub(limited[name])
		excess[name] = amount
	}
	return excess
}

func amounts(list string) map[string]resource.Quantity {
	parsed := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(pair, "=")
		parsed[name], _ = resource.ParseQuantity(amount) // the server printed it
	}
	return parsed
}

var notFoundWords = regexp.MustCompile(`not found|was found|does not exist`)

// LacksSomething reports whether the server refused an object for lack of another.
func LacksSomething(err error) bool {
	status, _ := statusOf(err)
	return notFoundWords.MatchString(status.Message)
}

// Lacks is LacksSomething where the refusal has that other object's name.
func Lacks(err error, name string) bool {
	status, _ := statusOf(err)
	return LacksSomething(err) && mentions(status.Message, name)
}

var (
	clashWords = regexp.MustCompile(`(?i)already|conflict|duplicate|in use|overlap|taken`)
	nameLike   = regexp.MustCompile(`[a-z0-9]([a-z0-9.-]*[a-z0-9])?`)
)

// RivalNames returns the words that may name an object, if a webhook's denial speaks of a clash.
func RivalNames(err error) []string {
	if verdict := webhookVerdict(err); clashWords.MatchString(verdict) {
		return nameLike.FindAllString(verdict, -1)
	}
	return nil
}

// webhookVerdict returns a webhook's own words.
func webhookVerdict(err error) string {
	status, _ := statusOf(err)
	_, verdict, _ := strings.Cut(status.Message, "denied the request")
	return verdict
}
