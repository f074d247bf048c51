package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the verdict on a time zone must not depend on the machine

	"github.com/robfig/cron/v3"
)

func jobRules() ruleTable {
	cronJobSpec := fieldRules{
		"schedule": schedule, "timeZone": timeZone, "startingDeadlineSeconds": nonNegative,
		"successfulJobsHistoryLimit": nonNegative, "failedJobsHistoryLimit": nonNegative,
		whole: func(spec *node) { spec.at("jobTemplate", "spec").require() },
	}
	cronJob := fieldRules{whole: nameFits(52, "the names of its Jobs add 11")}
	return ruleTable{
		"batch/v1.Job": {whole: func(job *node) {
			if !job.at("spec", "manualSelector").isTrue() {
				nameFits(63, "its pods carry it as a label")(job)
			}
			job.at("spec").require()
			indexedHostnames(job)
		}},
		"batch/v1.JobSpec": {
			"parallelism": nonNegative, "completions": nonNegative, "activeDeadlineSeconds": nonNegative,
			"backoffLimit": nonNegative, "ttlSecondsAfterFinished": nonNegative,
			"backoffLimitPerIndex": nonNegative, "maxFailedIndexes": between(0, 100_000),
			"managedBy": all(domainAndPath, atMostBytes(63)),
			whole:       all(runsToCompletion, jobSelector, indexedJob, failurePolicy),
		},
		"batch/v1.SuccessPolicy":                          {"rules": atMostItems(20)},
		"batch/v1.SuccessPolicyRule":                      {"succeededCount": nonNegative, whole: all(atLeastOne("succeededIndexes", "succeededCount"), successRule)},
		"batch/v1.PodFailurePolicy":                       {"rules": atMostItems(20)},
		"batch/v1.PodFailurePolicyRule":                   {"onPodConditions": atMostItems(20), whole: exactlyOne("onExitCodes", "onPodConditions")},
		"batch/v1.PodFailurePolicyOnExitCodesRequirement": {"values": atMostItems(255), whole: exitCodes},
		"batch/v1.PodFailurePolicyOnPodConditionsPattern": {"type": labelKey, "status": oneOf("True", "False", "Unknown")},
		"batch/v1.CronJob":                                cronJob,
		"batch/v1.CronJobSpec":                            cronJobSpec,
		"batch/v1beta1.CronJob":                           cronJob,
		"batch/v1beta1.CronJobSpec":                       cronJobSpec,
	}
}

func nameFits(limit int, reason string) check {
	return func(obj *node) {
		if name := obj.at("metadata", "name"); len(name.str()) > limit {
			name.errorf(ruleName, "the name has %d characters; use at most %d, since %s", len(name.str()), limit, reason)
		}
	}
}

func runsToCompletion(spec *node) {
	spec.at("template", "spec").require()
	if policy := spec.at("template", "spec", "restartPolicy"); policy.empty() || policy.str() == "Always" {
		policy.errorf(ruleRequired, "a Job's pods must be able to end; set restartPolicy to Never or OnFailure")
	}
}

func jobSelector(spec *node) {
	selector, manual := spec.at("selector"), spec.at("manualSelector")
	switch {
	case spec.id.Kind == "CronJob":
		selector.forbidWhen("in a CronJob")
		if manual.isTrue() {
			manual.forbidWhen("in a CronJob")
		}
	case manual.isTrue():
		if !selector.set() {
			selector.requireWhen("with manualSelector")
		}
		selectsTemplate(spec)
	default:
		generated := map[string]any{"job-name": spec.id.Name, "batch.kubernetes.io/job-name": spec.id.Name}
		for key := range generated {
			if label := spec.at("template", "metadata", "labels", key); label.set() && label.str() != spec.id.Name {
				label.errorf(ruleSelector, "the server sets this label to the Job's name; remove it")
			}
		}
		for _, requirement := range selector.at("matchExpressions").items() {
			key := requirement.at("key").str()
			if !strings.HasSuffix(key, "controller-uid") && !satisfies(detached(generated[key]), requirement) {
				selector.errorf(ruleSelector, "the server makes a Job's selector; remove this one, or set manualSelector")
			}
		}
		for _, label := range selector.at("matchLabels").entries() {
			if generated[label.key] != label.str() {
				selector.errorf(ruleSelector, "the server makes a Job's selector; remove this one, or set manualSelector")
			}
		}
	}
}

func indexedJob(spec *node) {
	if mode := spec.at("completionMode").str(); mode == "" || mode == "NonIndexed" {
		for _, field := range []string{"backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"} {
			spec.at(field).forbidWhen("unless completionMode is Indexed")
		}
		return
	}
	if parallelism := spec.at("parallelism"); parallelism.set() {
		between(0, 100_000)(parallelism)
	}
	// With neither field, a Job's completions default to 1.
	if completions := spec.at("completions"); !completions.set() && (spec.at("parallelism").set() || spec.id.Kind == "CronJob") {
		completions.requireWhen("when completionMode is Indexed")
	}
	if failed := spec.at("maxFailedIndexes"); failed.set() && spec.at("completions").set() {
		between(0, spec.at("completions").int())(failed)
	}
	if spec.at("completions").int() > 100_000 && spec.has("backoffLimitPerIndex") {
		present("maxFailedIndexes")(spec)
		between(0, 10_000)(spec.at("maxFailedIndexes"))
		between(0, 10_000)(spec.at("parallelism"))
	}
	if limit := spec.at("backoffLimitPerIndex"); spec.at("maxFailedIndexes").set() && !limit.set() {
		limit.requireWhen("with maxFailedIndexes")
	}
}

func failurePolicy(spec *node) {
	if !spec.at("podFailurePolicy").set() {
		return
	}
	pod := spec.at("template", "spec")
	if policy := pod.at("restartPolicy"); policy.str() == "OnFailure" {
		policy.errorf(ruleConflict, "podFailurePolicy needs failed pods to stay failed; set restartPolicy to Never")
	}
	if policy := spec.at("podReplacementPolicy"); policy.str() == "TerminatingOrFailed" && spec.minor >= 29 {
		policy.errorf(ruleConflict, "podFailurePolicy needs pods to fail before they are replaced; use Failed")
	}
	isContainer := refersTo("container", slices.Concat(pod.at("containers").pluck("name"), pod.at("initContainers").pluck("name")))
	for _, rule := range spec.at("podFailurePolicy", "rules").items() {
		rule.at("onExitCodes", "containerName").ifSet(isContainer)
		if rule.at("action").str() == "FailIndex" && !spec.has("backoffLimitPerIndex") {
			spec.at("backoffLimitPerIndex").requireWhen("with the action FailIndex")
		}
	}
}

func exitCodes(requirement *node) {
	codes := requirement.at("values").items()
	for i, code := range codes {
		if code.int() == 0 && requirement.at("operator").str() == "In" {
			code.errorf(ruleValue, "exit code 0 is not a failure; remove it")
		}
		if i > 0 && code.int() < codes[i-1].int() {
			code.errorf(ruleValue, "the exit codes are out of order; sort them")
		}
	}
}

func schedule(n *node) {
	if strings.Contains(n.str(), "TZ") {
		if n.minor >= 29 {
			n.errorf(ruleValue, "a schedule takes no time zone; move it to timeZone")
		}
		return
	}
	if _, err := cron.ParseStandard(n.str()); err != nil {
		n.errorf(ruleValue, "%s is not a schedule (%v); write minute, hour, day, month and weekday, or a word such as @daily", n, err)
	}
}

func timeZone(n *node) {
	if _, err := time.LoadLocation(n.str()); err != nil || n.empty() || strings.EqualFold(n.str(), "Local") {
		n.errorf(ruleValue, "%s is not a time zone; use a name from the tz database, such as Europe/Berlin or Etc/UTC", n)
	}
}

// indexedHostnames checks the name of an indexed Job, which its pods use as a host name with their index after it.
func indexedHostnames(job *node) {
	if spec, name := job.at("spec"), job.at("metadata", "name"); spec.at("completionMode").str() == "Indexed" {
		if completions := spec.at("completions").amountOr(1); completions > 0 {
			dnsLabel(name.withValue(fmt.Sprintf("%s-%d", name.str(), completions-1)))
		}
	}
}

func successRule(rule *node) {
	available := rule.parent.parent.parent.at("completions").amountOr(1)
	if indexes := rule.at("succeededIndexes"); indexes.set() {
		count, ok := countIndexes(indexes.str(), available)
		if !ok {
			indexes.errorf(ruleValue, "%s is not valid here; list indexes below %d in rising order, such as 0,2-4", indexes, available)
			return
		}
		available = count
	}
	between(0, max(available, 0))(rule.at("succeededCount"))
}

func countIndexes(text string, limit int64) (count int64, ok bool) {
	if text == "" {
		return 0, true
	}
	previous := int64(-1)
	for interval := range strings.SplitSeq(text, ",") {
		for i, bound := range strings.SplitN(interval, "-", 2) {
			index, err := strconv.ParseInt(bound, 10, 64)
			if err != nil || index <= previous || index >= limit {
				return 0, false
			}
			if i == 0 {
				count++
			} else {
				count += index - previous
			}
			previous = index
		}
	}
	return count, true
}
