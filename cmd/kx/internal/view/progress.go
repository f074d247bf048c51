package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/engine"
)

const (
	redrawInterval = 100 * time.Millisecond
	// heartbeat is the longest that a log stays silent, so that CI does not take a wait for a hang.
	heartbeat  = 15 * time.Second
	waitsShown = 6
	// briefWait is how long a wait may last without a line of its own in a log.
	briefWait = time.Second
)

// Progress shows a run as it goes: on a terminal as a block that is redrawn, otherwise as plain lines.
type Progress struct {
	t *Terminal
	// events is where JSON events go, if they are wanted.
	events *json.Encoder
	live   bool
	total  int
	// sources has the source of each object, if the plan has several.
	sources map[engine.Ref]string
	start   time.Time

	stopping, stopped chan struct{}

	mu        sync.Mutex
	concluded map[engine.Ref]engine.EventType
	waits     map[engine.Ref]wait
	lastLine  time.Time
	// explained has the causes that have been printed for each object.
	explained map[explanation]bool
	// drawn is the height of the block on the screen.
	drawn int
}

type explanation struct {
	object engine.Ref
	causes string
}

type wait struct {
	since time.Time
	what  string
	// logged is what the log last said of it.
	logged string
}

func StartProgress(t *Terminal, plan *engine.Plan, asJSON bool) *Progress {
	p := &Progress{
		t: t, total: len(plan.Changes), start: time.Now(), lastLine: time.Now(),
		live:     WidthOf(t.Err) > 0 && os.Getenv("TERM") != "dumb" && !asJSON,
		stopping: make(chan struct{}), stopped: make(chan struct{}),
		concluded: map[engine.Ref]engine.EventType{}, waits: map[engine.Ref]wait{}, explained: map[explanation]bool{},
	}
	if len(plan.Sources) > 1 {
		p.sources = map[engine.Ref]string{}
		for _, change := range plan.Changes {
			p.sources[change.Ref] = change.SourceName
		}
	}
	if asJSON {
		p.events = NewJSONEncoder(t.Out)
		p.events.SetEscapeHTML(false)
	}
	go func() {
		defer close(p.stopped)
		ticker := time.NewTicker(redrawInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.tick()
			case <-p.stopping:
				return
			}
		}
	}()
	return p
}

// Stop clears the block, and returns how long the run took.
func (p *Progress) Stop() time.Duration {
	close(p.stopping)
	<-p.stopped
	p.draw(nil)
	return time.Since(p.start)
}

func (p *Progress) Event(event engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if event.Type == engine.EventLog {
		p.showLog(event)
		return
	}
	event.Message = flagname.Text(event.Message)
	if event.Type == engine.EventWarning {
		p.warn(event)
		return
	}
	earlier := p.waits[event.Object]
	delete(p.waits, event.Object)
	worthALine := !p.live
	switch event.Type {
	case engine.EventProgress:
		p.print(p.t.ErrColor.Dim(Printable(continued(event.Message))))
		return
	case engine.EventWaiting:
		what, causes, _ := strings.Cut(event.Message, "\n")
		current := wait{cmp.Or(earlier.since, event.Time), what, earlier.logged}
		// Causes stay on the screen, so each is printed once.
		said := explanation{event.Object, causes}
		worthALine = causes != "" && !p.explained[said]
		if worthALine {
			p.explained[said], current.logged = true, what
		}
		p.waits[event.Object] = current
	case engine.EventReady, engine.EventUnknown:
		worthALine = worthALine && earlier.logged != ""
	default:
		p.concluded[event.Object] = event.Type
		worthALine = event.Type == engine.EventFailed || worthALine && event.Type != engine.EventUnchanged
	}
	if p.events != nil {
		_ = p.events.Encode(event) // a broken stdout fails the summary; the run goes on
	} else if worthALine {
		p.print(p.sourceOf(event.Object) + eventLine(event, p.t.ErrColor, WidthOf(p.t.Err)))
	}
}

// sourceOf leads a line with the object's source. Sources run side by side, so their lines are mixed.
func (p *Progress) sourceOf(ref engine.Ref) string {
	if p.sources[ref] == "" {
		return ""
	}
	return "[" + OneLine(p.sources[ref]) + "] "
}

func (p *Progress) warn(event engine.Event) {
	if p.events != nil {
		_ = p.events.Encode(event) // a broken stdout fails the summary; the run goes on
		return
	}
	p.draw(nil)
	p.t.Warn(OneLine(event.Object.String()) + ": " + event.Message)
}

// showLog prints the log of a chart's test. Its lines are the program's own, so they are not wrapped or respelled.
func (p *Progress) showLog(event engine.Event) {
	if p.events != nil {
		_ = p.events.Encode(event) // a broken stdout fails the summary; the run goes on
		return
	}
	p.print("    " + strings.ReplaceAll(Printable(event.Message), "\n", "\n    "))
}

func (p *Progress) print(line string) {
	p.draw(nil)
	fmt.Fprintln(p.t.Err, line)
	p.lastLine = time.Now()
}

func eventLine(event engine.Event, color Palette, width int) string {
	event.Message = flagname.Text(event.Message)
	paint := color.Green
	switch event.Type {
	case engine.EventFailed:
		paint = color.Red
	case engine.EventSkipped, engine.EventWaiting, engine.EventUnknown:
		paint = color.Yellow
	}
	line := paint(fmt.Sprintf("%-9s", event.Type)) + " " + OneLine(event.Object.String())
	if event.Type == engine.EventFailed {
		return line + "\n" + wrap(Printable(event.Message), "    ", width)
	}
	return strings.TrimSuffix(line+": "+withCauses(event.Message, width), ": ")
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live {
		p.draw(p.status())
		return
	}
	for ref, w := range p.waits {
		if p.events == nil && w.logged != w.what && time.Since(w.since) > briefWait {
			p.waits[ref] = wait{w.since, w.what, w.what}
			p.print(p.sourceOf(ref) + eventLine(engine.Event{Type: engine.EventWaiting, Object: ref, Message: w.what}, p.t.ErrColor, 0))
		}
	}
	if time.Since(p.lastLine) >= heartbeat {
		p.print(strings.Join(p.status(), "\n"))
	}
}

// status gives the counts, and the longest waits with their causes.
func (p *Progress) status() []string {
	done, failed := 0, 0
	for ref, outcome := range p.concluded {
		if _, waits := p.waits[ref]; !waits {
			done++
		}
		if outcome == engine.EventFailed {
			failed++
		}
	}
	head := fmt.Sprintf("[%s] %d of %d done, %d waiting", time.Since(p.start).Truncate(time.Second), min(done, p.total), p.total, len(p.waits))
	if failed > 0 {
		head += fmt.Sprintf(", %d failed", failed)
	}
	lines := []string{head}
	refs := slices.SortedFunc(maps.Keys(p.waits), func(a, b engine.Ref) int {
		return cmp.Or(cmp.Compare(p.sources[a], p.sources[b]), p.waits[a].since.Compare(p.waits[b].since), cmp.Compare(a.Name, b.Name))
	})
	for _, ref := range refs[:min(len(refs), waitsShown)] {
		lines = append(lines, OneLine(fmt.Sprintf("  %s%s: %s", p.sourceOf(ref), ref, p.waits[ref].what)))
	}
	if len(refs) > waitsShown {
		lines = append(lines, fmt.Sprintf("  ... and %d more", len(refs)-waitsShown))
	}
	return lines
}

// draw replaces the block on the screen. Its lines are clipped, since a wrapped one could not be erased.
func (p *Progress) draw(lines []string) {
	var screen strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&screen, "\x1b[%dF\x1b[J", p.drawn)
	}
	for _, line := range lines {
		screen.WriteString(clip(line, WidthOf(p.t.Err)-1) + "\n")
	}
	p.drawn = len(lines)
	if screen.Len() > 0 {
		_, _ = io.WriteString(p.t.Err, screen.String())
	}
}
