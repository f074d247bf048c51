package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/kx-engine/kx/engine/internal/change/plan"
)

// Note is what a chart's NOTES.txt says, with secret values masked.
type Note struct {
	// Source is the name of the chart's source.
	Source string `json:"source"`
	Text   string `json:"text"`
}

// notesOf returns the notes of the charts whose objects a plan writes.
func notesOf(p *plan.Plan) (notes []Note) {
	for _, chart := range p.Charts {
		written := func(step *plan.Step) bool { return step.Writes() && step.Entry.Source == chart.Source }
		if chart.Notes != "" && slices.ContainsFunc(p.Steps, written) {
			notes = append(notes, Note{Source: chart.Source, Text: p.Secrets.Text(chart.Notes)})
		}
	}
	return notes
}

// rerenderIfStale makes Replan read the input again if what a chart saw has changed, since its objects then no longer
// hold. Two first runs side by side, say, must not each install a password of their own.
func (p *Plan) rerenderIfStale(in Input, options PlanOptions) {
	made, sameObjects := p.plan, p.again
	if len(made.Charts) == 0 {
		return
	}
	in.Stdin = spentInput{}
	p.again = func(ctx context.Context, c *Cluster) (*Plan, error) {
		changed, err := made.Installation.ChartChanges(ctx, c.client, made.Charts)
		if err != nil {
			return nil, err
		}
		if len(changed) > 0 {
			return c.Plan(ctx, in, options)
		}
		again, err := sameObjects(ctx, c)
		if err == nil {
			again.rerenderIfStale(in, options)
		}
		return again, err
	}
}

// spentInput stands for a standard input that has been read. It must not pass for an empty one.
type spentInput struct{}

func (spentInput) Read([]byte) (int, error) {
	return 0, errors.New("what a chart looks up has changed, and standard input cannot be read a second time; run the command again")
}
