package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kx-engine/kx/engine/internal/cluster/kube"
	"github.com/kx-engine/kx/internal/object"
)

// wholeLogLines bounds a log that is shown whole.
const wholeLogLines = 500

// Logs returns the masked log of each container of a Pod, or of a Job's pods. Each begins with a line that names the
// container, or says why its log is not shown.
func (d *Diagnoser) Logs(ctx context.Context, live object.JSON) (logs []string) {
	pods := d.podsOf(ctx, live)
	if len(pods) == 0 {
		return []string{"no log is shown, since its pods are gone or kx may not list them"}
	}
	for _, pod := range slices.Backward(pods[:min(len(pods), maxClues)]) {
		for _, container := range containersOf(pod) {
			if container.Get("state.waiting").Exists() {
				continue
			}
			name := container.Get("name").Str
			target := kube.Target{Resource: kube.Pods, Namespace: pod.Namespace(), Name: pod.Name()}
			text, err := d.Client.Log(ctx, target, kube.LogOptions{Container: name, Lines: wholeLogLines})
			switch {
			case err != nil:
				logs = append(logs, fmt.Sprintf("%s not shown: %v", logHeading(pod, name), err))
			case strings.TrimSpace(text) == "":
				logs = append(logs, logHeading(pod, name)+" empty")
			default:
				logs = append(logs, strings.Join(d.maskedLog(ctx, pod, name, text, wholeLogLines), "\n"))
			}
		}
	}
	return logs
}

func logHeading(pod object.JSON, container string) string {
	return fmt.Sprintf("log of pod %s, container %s:", pod.Name(), container)
}

// maskedLog returns a heading and the last lines of a log, or nil if it is empty. A program may print any Secret that it
// is given, so nothing is shown unless kx can read them all.
func (d *Diagnoser) maskedLog(ctx context.Context, pod object.JSON, container, text string, limit int) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	heading := logHeading(pod, container)
	secrets := d.Secrets.Copy()
	if unreadable := d.learnSecrets(ctx, pod, secrets); unreadable != "" {
		return []string{fmt.Sprintf("%s not shown, since kx cannot read Secret %s to mask it; see kubectl logs", heading, unreadable)}
	}
	// Masking comes first, since a value that is cut or indented would no longer be recognised.
	lines := strings.Split(strings.Trim(secrets.Text(text), "\r\n"), "\n")
	shown := []string{heading}
	for _, line := range lines[max(len(lines)-limit, 0):] {
		shown = append(shown, fmt.Sprintf("| %.*s", longestLine, strings.TrimRight(line, "\r")))
	}
	return shown
}
