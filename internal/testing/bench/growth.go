package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxGrowth is how many times the CPU a command may take for ten times the input.
const maxGrowth = 15

// files maps each path to its content.
type files map[string]string

// dimension is one thing that a user can have more of, and a command that has to deal with it.
type dimension struct {
	name string
	size int
	// command is kx's arguments, with spaces between them. It runs in a folder that holds the input.
	command string
	input   func(n int) files
	// committed, if set, is the input as git has it.
	committed func(n int) files
	// finds is a word that the output must have. The command is then expected to fail.
	finds string
}

func growthRows() (rows []row) {
	for _, d := range slices.Concat(dimensions, featureDimensions) {
		rows = append(rows, row{"growth-" + d.name, func(b *bench) error { return b.grow(d) }})
	}
	for _, s := range slices.Concat(scenarios, featureScenarios) {
		rows = append(rows, row{"growth-" + s.name, func(b *bench) error { return b.growInCluster(s) }})
	}
	return rows
}

func (b *bench) grow(d dimension) error {
	n := max(d.size/b.divisor, 2)
	small, errSmall := b.sized(d, n)
	large, errLarge := b.sized(d, 10*n)
	if err := errors.Join(errSmall, errLarge); err != nil {
		return err
	}
	if _, err := small.run(); err != nil { // fills the compile cache
		return err
	}
	figures, err := b.race(small, large)
	if err != nil {
		return err
	}
	return b.judgeGrowth(d.name, n, figures[0].sample, figures[1].sample)
}

func (b *bench) judgeGrowth(name string, n int, small, large sample) error {
	growth := large.cpu.Seconds() / small.cpu.Seconds()
	b.report.growth = append(b.report.growth, []string{
		name, count(n), fmt.Sprintf("%.2f s", small.cpu.Seconds()), fmt.Sprintf("%.2f s", large.cpu.Seconds()), fmt.Sprintf("%.1f×", growth),
	})
	if growth > maxGrowth {
		return fmt.Errorf("ten times the input took %.0f times the CPU in %s", growth, name)
	}
	return nil
}

// within returns a copy of the pass that works in a folder of its own, which holds those files.
func (b *bench) within(folder string, input files) (*bench, error) {
	inner := *b
	inner.dir = filepath.Join(b.dir, folder)
	if err := os.RemoveAll(inner.dir); err != nil {
		return nil, err
	}
	return &inner, inner.writeAll(input)
}

func (b *bench) writeAll(input files) error {
	for name, content := range input {
		if err := b.write(name, content); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) sized(d dimension, n int) (contender, error) {
	inner, err := b.within(fmt.Sprint("growth-", n), nil)
	if err == nil && d.committed != nil {
		err = cmp.Or(inner.writeAll(d.committed(n)), inner.commit("."))
	}
	if err == nil {
		err = inner.writeAll(d.input(n))
	}
	return contender{name: count(n), run: func() (sample, error) {
		s, err := inner.execute(nil, append([]string{b.kx}, strings.Fields(d.command)...)...)
		if d.finds == "" {
			return s, err
		}
		if stdout, _ := inner.stdout(); err == nil || !bytes.Contains(stdout, []byte(d.finds)) {
			return s, errors.Join(fmt.Errorf("expected a failure that says %q", d.finds), err)
		}
		return s, nil
	}}, err
}

// repeat joins n copies of a text. In each, <n> becomes its number and <n-1> the number before.
func repeat(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.NewReplacer("<n>", fmt.Sprint(i+1), "<n-1>", fmt.Sprint(i)).Replace(text))
	}
	return all.String()
}
