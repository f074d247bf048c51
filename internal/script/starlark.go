package script

import (
	"context"
	"fmt"

	"github.com/kx-engine/kx/transforms/starlark"
)

func gatherStarlark(_ context.Context, p *Program, project *Folder, source string) error {
	p.Files[p.Main] = source
	for queue := []string{p.Main}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		loads, err := starlark.Loads(p.Folder, name, p.Files[name])
		if err != nil {
			return err
		}
		for _, load := range loads {
			if _, known := p.Files[load.File]; known {
				continue
			}
			if p.Files[load.File], err = project.ReadText(load.File); err != nil {
				return fmt.Errorf("%s: cannot load %w", load.Place, err)
			}
			queue = append(queue, load.File)
		}
	}
	return starlark.CheckFunction(p.Folder+p.Main, source, p.Function)
}
