package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
)

// agreeing has the states in which kx agrees with each of Argo CD's verdicts.
var agreeing = map[string][]string{"healthy": {"ready"}, "degraded": {"progressing", "failed"}, "progressing": {"progressing"}}

// printShares gives the two halves of the alphabet apart, so that rules can be written on one and tried on the other.
func printShares(fixtures []fixture, verdicts map[string]verdict) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "groups\tArgo CD says\tfixtures\tready\tprogressing\tfailed\tunknown")
	for _, letters := range []string{"a-m", "n-z", "a-z"} {
		for _, theirs := range []string{"healthy", "degraded", "progressing"} {
			counts, total := map[string]int{}, 0
			for _, f := range fixtures {
				if f.verdict == theirs && f.group[0] >= letters[0] && f.group[0] <= letters[2] {
					counts[verdicts[f.object.GetName()].State]++
					total++
				}
			}
			row := fmt.Sprintf("%s\t%s\t%d", letters, theirs, total)
			for _, state := range []string{"ready", "progressing", "failed", "unknown"} {
				row += fmt.Sprintf("\t%d (%.1f%%)", counts[state], 100*float64(counts[state])/float64(max(total, 1)))
			}
			_, _ = fmt.Fprintln(table, row)
		}
	}
	_ = table.Flush()
}

func printDisagreements(fixtures []fixture, verdicts map[string]verdict, groups *regexp.Regexp) {
	for _, f := range fixtures {
		ours := verdicts[f.object.GetName()]
		if states, compared := agreeing[f.verdict]; compared && groups.MatchString(f.group) && !slices.Contains(states, ours.State) {
			reason, _, _ := strings.Cut(ours.Message, "\n")
			fmt.Printf("%s is %s: %s: %s\n", f.verdict, ours.State, f.path, reason)
		}
	}
}
