package pipeline

import (
	"context"
	"errors"
	"strings"

	"github.com/kx-engine/kx/engine/internal/input/manifest"
	"github.com/kx-engine/kx/internal/script"
	"github.com/kx-engine/kx/wasm"
)

var errScriptProtocol = errors.New("a script takes no protocol: it defines transform or transform_all")

// runScript offers the script one object at a time. Only its interpreter can tell whether it wants them all at once.
func (g *guest) runScript(ctx context.Context, loaded loadedModule, b *batch, shared bool) (err error) {
	if g.protocol != "" {
		return errScriptProtocol
	}
	interpreter := *g
	if interpreter.config, err = loaded.program.Config(g.config, shared); err != nil {
		return err
	}
	interpreter.script, b.step.translate = true, loaded.program.Translator()
	if len(b.inputs) > 0 {
		err = interpreter.runEach(ctx, loaded.module, b)
	}
	if len(b.inputs) == 0 || exitCode(err) == script.WantsAll {
		err = interpreter.runKRM(ctx, loaded.module, b)
	}
	b.stderr = []byte(b.step.translate(string(b.stderr)))
	if exitCode(err) == script.FailedToLoad && len(b.stderr) > 0 {
		err, b.stderr = errors.New(strings.TrimSpace(string(b.stderr))), nil
	}
	return err
}

// exitCode is the status with which a guest exited, or 0.
func exitCode(err error) int {
	if failure, ok := errors.AsType[*wasm.Error](err); ok {
		return failure.ExitCode
	}
	return 0
}

// omitted reports whether a script turned an object into an empty List, which is how Pulumi's transformations drop one.
func omitted(outputs []*manifest.Object) bool {
	return len(outputs) == 1 && outputs[0].Ref().Kind == "List" && outputs[0].Ref().APIVersion == "v1" && !outputs[0].Body().Field("items").Filled()
}
