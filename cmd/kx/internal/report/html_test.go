//go:build unix

package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/kx-engine/kx/cmd/kx/internal/view"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/testing/testenv"
)

func TestHTMLPlanInChromium(t *testing.T) {
	const hostile = `</pre></script><img src=x onerror="window.hit=1"><script>window.hit=1</script>{{.}}` + "\x1b[31m\u202e"
	web := changeOf(engine.ActionUpdate, "Deployment", "web", textChange("spec.image", "web:1", "web:2"))
	web.SourceName, web.Stage = "shop", 1
	odd := changeOf(engine.ActionCreate, "ConfigMap", hostile, textChange(hostile, "a", hostile))
	odd.SourceName, odd.Source, odd.Reason = hostile, hostile, hostile
	plan := &engine.Plan{
		Name:     hostile,
		Changes:  []engine.Change{odd, web, changeOf(engine.ActionUnchanged, "Service", "idle"), changeOf(engine.ActionDelete, "Secret", "old")},
		Risks:    []engine.Risk{{Category: engine.RiskImage, Object: web.Ref, Message: "runs " + hostile}},
		Warnings: []engine.Finding{{Message: hostile}}, Findings: []engine.Finding{{Message: hostile}},
		Outputs: map[string]engine.Output{hostile: {Value: []byte(`"x"`)}},
	}
	var page strings.Builder
	require.NoError(t, writeHTMLPlans(&page, []view.PlacedPlan{{Place: hostile, Plan: plan}}))
	b := openInChromium(t, page.String())
	shown := func(selector string) string {
		return b.eval(`[...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility()).map(e => e.textContent.trim().slice(0, 21)).join("|")`)
	}

	assert.Equal(t, "New findings|Review first|Warnings|Sources|Order|Outputs", shown("h2"))
	assert.Equal(t, "Stage 1 1 to create|Stage 2 1 to update|Stage 3 1 to delete", shown(".order h3"))
	assert.Equal(t, "sticky", b.eval(`getComputedStyle(document.querySelector("header")).position`), "the policy lets the style in")
	assert.Equal(t, "undefined 0 1 0", b.eval(`[typeof hit, document.images.length, document.scripts.length, performance.getEntriesByType("resource").length].join(" ")`))
	assert.Contains(t, b.eval(`document.querySelector("h1").textContent`), `<script>window.hit=1</script>{{.}}\x1b[31m\u202e`)

	assert.Equal(t, "3 of 4 objects", shown("#matches"))
	assert.Empty(t, shown("pre"), "diffs start folded")
	b.eval(`document.querySelector(".risk a").click()`)
	assert.Equal(t, `"web:1"|"web:2"`, shown("pre span"))

	b.eval(`document.getElementById("search").focus()`)
	b.call("Input.insertText", map[string]any{"text": "WEB:2 image"})
	assert.Equal(t, "update Deployment web", shown("summary"))
	assert.Equal(t, "Deployment web", shown(".order a"))
}

// browser drives Chromium over its debugging pipe, which needs no port.
type browser struct {
	t        *testing.T
	requests *os.File
	replies  *bufio.Reader
	session  string
	calls    int
}

func openInChromium(t *testing.T, page string) *browser {
	chromium, dir := testenv.Need(t, "chromium"), t.TempDir()
	file := filepath.Join(dir, "plan.html")
	require.NoError(t, os.WriteFile(file, []byte(page), 0o600))
	theirRequests, requests, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(chromium, "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(dir, "profile"), "--disable-gpu",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "about:blank")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // as root it does not start with one
	}
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	require.NoError(t, cmd.Start())
	_, _ = theirRequests.Close(), theirReplies.Close()
	t.Cleanup(func() {
		_ = requests.Close() // which ends Chromium
		_, _ = cmd.Wait(), replies.Close()
	})
	require.NoError(t, replies.SetReadDeadline(time.Now().Add(5*time.Minute)))

	b := &browser{t: t, requests: requests, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", map[string]any{"url": "about:blank"}).Get("targetId").Str
	b.session = b.call("Target.attachToTarget", map[string]any{"targetId": target, "flatten": true}).Get("sessionId").Str
	b.call("Page.enable", map[string]any{})
	b.call("Page.navigate", map[string]any{"url": "file://" + file})
	for b.eval(`location.protocol + document.readyState`) != "file:complete" {
		time.Sleep(20 * time.Millisecond)
	}
	return b
}

func (b *browser) call(method string, params map[string]any) gjson.Result {
	b.calls++
	request := map[string]any{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, err := json.Marshal(request)
	require.NoError(b.t, err)
	_, err = fmt.Fprintf(b.requests, "%s\x00", text)
	require.NoError(b.t, err)
	for {
		message, err := b.replies.ReadString(0)
		require.NoError(b.t, err)
		if reply := gjson.Parse(message); reply.Get("id").Int() == int64(b.calls) {
			require.False(b.t, reply.Get("error").Exists() || reply.Get("result.exceptionDetails").Exists(), message)
			return reply.Get("result")
		}
	}
}

func (b *browser) eval(expression string) string {
	return b.call("Runtime.evaluate", map[string]any{"expression": expression}).Get("result.value").String()
}
