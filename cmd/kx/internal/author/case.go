package author

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"sigs.k8s.io/yaml"

	"github.com/kx-engine/kx/cmd/kx/internal/flagname"
	"github.com/kx-engine/kx/engine"
	"github.com/kx-engine/kx/internal/atomicfile"
)

const (
	inputFile    = "input.yaml"
	expectedFile = "expected.yaml"
	configFile   = "config.yaml"
	dataListFile = "files.txt"
	messagesFile = "messages.txt"
	stepName     = "transform"
)

type Verdict string

const (
	Passed  Verdict = "ok"
	Failed  Verdict = "FAIL"
	Updated Verdict = "updated"
)

// Case is the folder of one case.
type Case string

func FindCases(dir string) (cases []Case, _ error) {
	tests := filepath.Join(dir, "tests")
	entries, err := os.ReadDir(tests)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(tests, entry.Name())
		if info, err := os.Stat(path); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			cases = append(cases, Case(path))
		}
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("there are no cases: write %s, then run with --update", filepath.Join(tests, "NAME", inputFile))
	}
	return cases, nil
}

func (c Case) Name() string            { return filepath.Base(string(c)) }
func (c Case) path(file string) string { return filepath.Join(string(c), file) }

// read tells a missing file, for which it returns nil, from an empty one.
func (c Case) read(file string) ([]byte, error) {
	data, err := os.ReadFile(c.path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))...), err
}

// Run returns the verdict, and the differences or the error behind it.
func (c Case) Run(ctx context.Context, base engine.Input, step engine.Step, update bool) (Verdict, string) {
	mismatches, err := c.compare(ctx, base, step)
	var detail strings.Builder
	for _, m := range mismatches {
		detail.WriteString(udiff.Unified(m.path, "actual", string(m.want), string(m.got)))
		if update {
			err = errors.Join(err, atomicfile.Write(m.path, m.got))
		}
	}
	switch {
	case err != nil:
		return Failed, flagname.Text(err.Error())
	case len(mismatches) == 0:
		return Passed, ""
	case update:
		return Updated, detail.String()
	default:
		return Failed, detail.String() + "If the actual output is right, run with --update."
	}
}

// mismatch is a file of a case that differs from what the transform gave.
type mismatch struct {
	path      string
	want, got []byte
}

func (c Case) compare(ctx context.Context, base engine.Input, step engine.Step) (mismatches []mismatch, _ error) {
	wantObjects, objectsErr := c.read(expectedFile)
	wantMessages, messagesErr := c.read(messagesFile)
	if err := errors.Join(objectsErr, messagesErr); err != nil {
		return nil, err
	}
	got, messages, err := c.transform(ctx, base, step)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(string(wantMessages)) != strings.TrimSpace(messages) {
		mismatches = append(mismatches, mismatch{c.path(messagesFile), wantMessages, []byte(messages)})
	}
	if got == nil {
		if wantObjects != nil {
			return nil, fmt.Errorf("%sIf the case is meant to fail, remove its %s", messages, expectedFile)
		}
		return mismatches, nil
	}
	var text bytes.Buffer
	if err := got.WriteYAML(&text); err != nil {
		return nil, err
	}
	if wantObjects == nil && text.Len() == 0 {
		text.WriteString("# No objects.\n")
	}
	if wantObjects == nil || !sameObjects(ctx, wantObjects, text.Bytes(), got) {
		mismatches = append(mismatches, mismatch{c.path(expectedFile), wantObjects, text.Bytes()})
	}
	return mismatches, nil
}

// transform returns nil objects if the step failed. An error is a fault in the case itself.
func (c Case) transform(ctx context.Context, in engine.Input, step engine.Step) (_ *engine.Rendered, messages string, _ error) {
	config, err := c.read(configFile)
	if err == nil {
		err = yaml.UnmarshalStrict(config, &step.With, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d })
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s must hold a map of settings: %w", c.path(configFile), err)
	}
	dataList, err := c.read(dataListFile)
	if err != nil {
		return nil, "", err
	}
	for line := range strings.Lines(strings.TrimPrefix(string(dataList), "\uFEFF")) {
		if name := strings.TrimSpace(line); name != "" {
			step.Files = append(step.Files, name)
		}
	}
	in.Files = []string{c.path(inputFile)}
	untouched, err := engine.Render(ctx, in)
	if err != nil {
		return nil, "", err
	}
	step.Name = stepName
	in.Transforms = []engine.Step{step}
	got, err := engine.Render(ctx, in)
	findings, reported := errors.AsType[engine.Findings](err)
	if err == nil {
		if err := lintOutput(ctx, in); err != nil {
			return nil, "", err
		}
		findings = got.Findings
	} else if !reported {
		return nil, "", err
	}
	// No messages.txt can make it right for a transform to break its own declaration.
	if slices.ContainsFunc(findings, func(f engine.Finding) bool { return f.Rule == "not-allowed" }) {
		return nil, "", findings
	}
	for _, f := range findings {
		if !slices.Contains(untouched.Findings, f) {
			// Without places, messages stay the same wherever kx runs from and however the input is laid out.
			f.File, f.Line, f.Step = "", 0, ""
			f.Message = withoutFolder(strings.TrimPrefix(flagname.Text(f.Message), stepName+": "), step.Dir)
			messages += fmt.Sprintf("%s: %s\n", f.Severity, f)
		}
	}
	return got, messages, nil
}

// withoutFolder removes the project's folder from the names of files in a message.
func withoutFolder(message, dir string) string {
	prefix := regexp.QuoteMeta(filepath.Clean(dir) + string(filepath.Separator))
	return regexp.MustCompile(prefix+`(\S+\.(?:star|wasm))`).ReplaceAllString(message, "$1")
}

// sameObjects compares values, so that expected.yaml may have its own comments, key order and quoting.
func sameObjects(ctx context.Context, wantText, gotText []byte, got *engine.Rendered) bool {
	if bytes.Equal(wantText, gotText) {
		return true
	}
	want, err := engine.Render(ctx, engine.Input{Files: []string{"-"}, Stdin: bytes.NewReader(wantText), NoDefaultTransforms: true})
	return err == nil && slices.EqualFunc(want.Objects, got.Objects, func(a, b engine.Object) bool {
		return reflect.DeepEqual(decodedObject(a), decodedObject(b))
	})
}

func decodedObject(object engine.Object) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(object.JSON()))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // An object's JSON is valid.
	return value
}
