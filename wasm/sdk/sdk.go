// Package sdk writes kx transforms in Go.
//
// A transform is one function, which kx calls for each object:
//
//	func main() { sdk.Run(transform) }
//
//	func transform(obj *sdk.Object, config *sdk.Value) error {
//		obj.SetLabel("team", config.Get("team").StringOr("platform"))
//		return nil
//	}
//
// Build it with GOOS=wasip1 GOARCH=wasm go build. Fields are parsed only when they are read, and changes go back to
// kx as a patch. kx may spread the objects over several instances, so keep no state between calls.
package sdk

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
)

// Transform changes or checks one object. config is the step's "with", and is read-only. An error fails the run.
type Transform func(obj *Object, config *Value) error

// Run answers kx on stdin and stdout. Call it from main.
func Run(transform Transform) {
	out := os.Stdout
	os.Stdout = os.Stderr // So that a stray fmt.Println cannot pass for a reply.
	if err := serve(transform, os.Stdin, out); err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n")
		os.Exit(1)
	}
}

// files holds the step's data files by name.
var files = &Value{}

// Data returns a file from the step's "files": parsed if it is YAML or JSON, and otherwise its text. It is read-only,
// and has no value if the step does not list that name.
func Data(name string) *Value { return files.Get(name) }

func serve(transform Transform, stdin io.Reader, stdout io.Writer) error {
	in, out := bufio.NewReaderSize(stdin, 64<<10), bufio.NewWriterSize(stdout, 64<<10)
	header, _ := in.ReadString('\n')
	if !json.Valid([]byte(header)) || !strings.Contains(header, `"config"`) {
		return errors.New(`this program is a kx transform: its input must start with the line {"config": {...}}`)
	}
	settings := &Value{text: strings.TrimSpace(header)}
	config := settings.Get("config")
	files = settings.Get("data")
	var reply []byte
	for {
		line, err := in.ReadString('\n')
		if line = strings.TrimSpace(line); line != "" {
			reply = append(call(transform, line, config).appendReply(reply[:0]), '\n')
			if _, err := out.Write(reply); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
	}
}

func call(transform Transform, text string, config *Value) *Object {
	obj := &Object{}
	obj.Value = Value{owner: obj, text: text}
	if err := transform(obj, config); err != nil {
		obj.Error(err.Error())
	}
	return obj
}

// Outcome is what a transform made of one object.
type Outcome struct {
	// Objects are the JSON texts that stand for the input: itself, unless it was dropped, and then any that were added.
	Objects []string
	Results []Result
}

// Apply runs a transform on an object in this process, for unit tests. Both arguments are JSON; config may be empty.
func Apply(transform Transform, object, config string) (Outcome, error) {
	if config == "" {
		config = "{}"
	}
	if !json.Valid([]byte(object)) || !json.Valid([]byte(config)) {
		return Outcome{}, errors.New("the object and the config must be JSON")
	}
	obj := call(transform, strings.TrimSpace(object), &Value{text: strings.TrimSpace(config)})
	return Outcome{Objects: obj.objects(), Results: obj.results}, nil
}
