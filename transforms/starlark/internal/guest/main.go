// Command guest is the Starlark interpreter that runs in the sandbox. It speaks both protocols, and finds its script
// in the config that kx made for it.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"go.starlark.net/starlark"
)

// wantsAllStatus asks kx to run the script again, with a ResourceList.
const wantsAllStatus = 3

var errWantsAll = errors.New("the script defines transform_all")

func main() {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err := errors.Join(serve(bufio.NewReaderSize(os.Stdin, 64<<10), out), out.Flush())
	if errors.Is(err, errWantsAll) {
		os.Exit(wantsAllStatus)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, describe(err))
		os.Exit(1)
	}
}

func serve(in *bufio.Reader, out io.Writer) error {
	first, _ := in.ReadString('\n')
	if strings.HasPrefix(first, `{"config"`) {
		return serveEach(first, in, out)
	}
	rest, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	return serveAll(first+string(rest), out)
}

func serveEach(header string, in *bufio.Reader, out io.Writer) error {
	// Next to nothing outlives an object, so collections would otherwise come every few hundred objects.
	debug.SetGCPercent(200)
	settings, err := parseJSON(header)
	if err != nil {
		return err
	}
	t, err := load(lookup(settings, "config"), lookup(settings, "data"))
	if err != nil {
		return err
	}
	if t.takesAll {
		return errWantsAll
	}
	var reply []byte
	for {
		line, err := in.ReadString('\n')
		if line == "" {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		reply = append(t.answer(reply[:0], line), '\n')
		if _, err := out.Write(reply); err != nil {
			return err
		}
	}
}

func serveAll(input string, out io.Writer) error {
	list, err := parseJSON(input)
	if err != nil {
		return err
	}
	t, err := load(lookup(list, "functionConfig"), lookup(list, "data"))
	if err != nil {
		return err
	}
	_, err = out.Write(t.answerAll(lookup(list, "items")))
	return err
}

// lookup follows keys through dicts, and gives None where they lead nowhere.
func lookup(value starlark.Value, keys ...string) starlark.Value {
	for _, key := range keys {
		dict, ok := value.(*starlark.Dict)
		if !ok {
			return starlark.None
		}
		if value, ok, _ = dict.Get(starlark.String(key)); !ok {
			return starlark.None
		}
	}
	return value
}

func lookupString(value starlark.Value, keys ...string) string {
	text, _ := starlark.AsString(lookup(value, keys...))
	return text
}
