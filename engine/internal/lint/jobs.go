package lint

import (
	"slices"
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
		}},
		"batch/v1.JobSpec": {
			"parallelism": nonNegative, "completions": nonNegative, "activeDeadlineSeconds": nonNegative,
			"backoffLimit": nonNegative, "ttlSecondsAfterFinished": nonNegative,
			"backoffLimitPerIndex": nonNegative, "maxFailedIndexes": nonNegative,
			whole: all(runsToCompletion, jobSelector, indexedJob, failurePolicy),
		},
		"batch/v1.PodFailurePolicyRule":                   {whole: exactlyOne("onExitCodes", "onPodConditions")},
		"batch/v1.PodFailurePolicyOnExitCodesRequirement": {whole: exitCodes},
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
		for _, label := range selector.at("matchLabels").entries() {
			if !strings.HasSuffix(label.key, "job-name") {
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
	for _, name := range spec.at("podFailurePolicy", "rules").pluck("onExitCodes", "containerName") {
		if name.set() {
			refersTo(name, "container", slices.Concat(pod.at("containers").pluck("name"), pod.at("initContainers").pluck("name")))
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
