package source

import (
	"context"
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
