package source

import (
	"context"
	"errors"
	"fmt"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/engine/internal/input/project"
)

// ReadValues returns a chart's values from a file or an address, decrypted if SOPS encrypted them.
func (o Options) ReadValues(ctx context.Context, location string) (data []byte, err error) {
	name := project.WithoutCredentials(location)
	if project.IsURL(location) {
		if data, err = o.Fetcher.URL(ctx, location, ""); err != nil {
			return nil, err
		}
	} else if data, err = abandonable(ctx, func() ([]byte, error) { return ReadFile(location) }); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, withoutPath(err))
	}
	return o.OpenValues(ctx, name, data)
}

// IsStdin reports whether a values file is standard input.
func IsStdin(location string) bool { return location == "-" || location == "/dev/stdin" }

// ReadChartValues is ReadValues, and also takes standard input.
func (o Options) ReadChartValues(ctx context.Context, location string) ([]byte, error) {
	if !IsStdin(location) {
		return o.ReadValues(ctx, location)
	}
	data, err := ReadStream(ctx, o.Stdin)
	if err != nil {
		return nil, err
	}
	if manifest.IsBlank(data) { // a command that failed before the pipe must not reset the release to the chart's defaults
		return nil, errors.New("valuesFiles names standard input, which is empty; pipe the values in, or {} for none")
	}
	return o.OpenValues(ctx, Stdin, data)
}

// OpenValues is ReadValues for text that has been read already.
func (o Options) OpenValues(ctx context.Context, name string, data []byte) ([]byte, error) {
	data, err := o.SOPS.OpenValues(ctx, name, data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	if losses := (manifest.File{Name: name}).Losses(data); len(losses) > 0 {
		return nil, fmt.Errorf("cannot read %s: line %d: %s", name, losses[0].Position.Line, losses[0].Message)
	}
	o.NoteIfEmpty(name, data)
	return data, nil
}
