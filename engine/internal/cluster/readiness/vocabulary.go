package readiness

import (
	"regexp"
	"slices"
	"strings"
)

// meaning is what a phase, a reason or the type of a condition says about health.
type meaning int

const (
	meansNothing meaning = iota
	meansGood
	// meansRunning is good for a service, but says of a task that it has not finished.
	meansRunning
	// meansImpaired is for what works with a flaw that may be there to stay, such as a single node without a replica.
	meansImpaired
	meansBusy
	meansBad
	// meansSwitchedOff is for what somebody has paused or disabled.
	meansSwitchedOff
)

var (
	goodWords = strings.Fields(`accepted active admitted applied approved attached available bound compliant configured connected
		deployed established exists green healthy initialized installed issued ok online operational programmed provisioned
		reachable ready reconciled released resolved stable started synced synchronized uptodate valid`)
	// completionWords are good even after a busy word, as in ProvisioningComplete.
	completionWords = strings.Fields(`complete completed done finished passed succeeded success successful`)
	impairedWords   = strings.Fields(`warn warning warnings yellow`)
	busyWords       = strings.Fields(`applying bootstrapping building configuring creating deleting deploying expanding finalising
		finalizing initialising initializing inprogress installing issuing migrating partially pending preparing processing
		progress progressing promoting provisioning queued reconciling recovering restarting restoring rolling scaling
		starting stopping syncing terminating updating upgrading waiting`)
	badWords = strings.Fields(`aborted backoff blocked broken conflicted crash crashed critical degraded denied disconnected
		err error errored errors exceeded exception fail failed failing failure failures fatal faulted invalid lost
		misconfigured missing noncompliant notready offline orphan red rejected stalled terminal timeout unavailable unhealthy
		unreachable unready unrecoverable unschedulable unsuccessful`)
	// alarmWords are the bad words that never describe a harmless state, as NotFound or Offline may.
	alarmWords       = strings.Fields(`degraded error failed failing failure unhealthy`)
	switchedOffWords = strings.Fields(`disabled hibernated paused skipped stopped suspended`)
)

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

var acronymBeforeWord = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)

// wordsOf splits UpdateFailed, HEALTH_OK, TLSReady or a sentence into lower-case words.
func wordsOf(text string) []string {
	text = strings.ReplaceAll(text, "UpToDate", "Uptodate")
	words := wordPattern.FindAllString(acronymBeforeWord.ReplaceAllString(text, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func lastWord(text string) string {
	words := wordsOf(text)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

func containsAny(words, among []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(among, word) })
}

func hasWord(text string, among ...string) bool { return containsAny(wordsOf(text), among) }

func meaningOf(text string) meaning {
	words := wordsOf(text)
	has := func(among ...string) bool { return containsAny(words, among) }
	switch negated := has("no", "non", "not", "without"); {
	case negated && has(badWords...): // NoErrors
		return meansGood
	case has(badWords...):
		return meansBad
	case has(switchedOffWords...), negated && has("required", "needed", "enabled", "applicable"):
		return meansSwitchedOff
	case has("not"), negated && has(goodWords...): // NotFound, NoPodReady
		return meansBad
	case has(impairedWords...):
		return meansImpaired
	case negated:
		return meansNothing
	case slices.Contains(completionWords, lastWord(text)):
		return meansGood
	case has(busyWords...):
		return meansBusy
	case has("running"):
		return meansRunning
	case has(goodWords...), has(completionWords...):
		return meansGood
	}
	return meansNothing
}
